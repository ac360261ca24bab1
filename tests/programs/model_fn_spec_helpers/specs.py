import tensorflow as tf


def predict_spec(logits):
    return tf.estimator.EstimatorSpec(tf.estimator.ModeKeys.PREDICT, predictions={'p': tf.sigmoid(logits)})


def eval_spec(loss, logits, labels):
    probs = tf.sigmoid(logits)
    guess = tf.cast(probs > .5, tf.float32)
    return tf.estimator.EstimatorSpec(mode=tf.estimator.ModeKeys.EVAL, loss=loss, eval_metric_ops={
        'auc': tf.metrics.auc(labels, probs),
        'precision': tf.metrics.precision(labels, guess),
        'recall': tf.metrics.recall(labels, guess)})


def get_optimizer(params):
    name = params.get('optimizer', 'Adam')
    if name == 'Adam':
        return tf.train.AdamOptimizer(params['lr'], epsilon=1e-4)
    elif name == 'ftrl':
        return tf.train.FtrlOptimizer(params['lr'])
    raise ValueError(name)


def train_spec(loss, params):
    op = get_optimizer(params).minimize(loss, global_step=tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode=tf.estimator.ModeKeys.TRAIN, loss=loss, train_op=op)


def binary_head(mode, logits, labels, params):
    if mode == tf.estimator.ModeKeys.PREDICT:
        return predict_spec(logits)
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits=logits, labels=labels))
    loss += params['l2'] * tf.add_n([tf.nn.l2_loss(v) for v in tf.trainable_variables()])
    if mode == tf.estimator.ModeKeys.EVAL:
        return eval_spec(loss, logits, labels)
    return train_spec(loss, params)
