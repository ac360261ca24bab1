import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
TRAIN, EVAL, PREDICT = tf.estimator.ModeKeys.TRAIN, tf.estimator.ModeKeys.EVAL, tf.estimator.ModeKeys.PREDICT


class MatrixFactorization(object):
    def __init__(self, users, items, rank):
        rs = np.random.RandomState(rank)
        self.p0 = rs.rand(users, rank).astype(np.float32)
        self.q0 = rs.rand(items, rank).astype(np.float32)

    def __call__(self, features, labels, mode, params=None):
        p = tf.get_variable('P', initializer=self.p0)
        q = tf.get_variable('Q', initializer=self.q0)
        score = tf.reduce_sum(tf.gather(p, features['user']) * tf.gather(q, features['item']), axis=1)
        kwargs = {'mode': mode}
        if mode == PREDICT:
            kwargs['predictions'] = score
        else:
            kwargs['loss'] = tf.reduce_mean(tf.squared_difference(score, labels))
            if mode == TRAIN:
                kwargs['train_op'] = tf.train.AdagradOptimizer(params['lr']).minimize(
                    kwargs['loss'], tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(**kwargs)


def bias_model(features, labels, mode, n_items, lr):
    bias = tf.get_variable('bias', [n_items], initializer=tf.ones_initializer())
    score = tf.gather(bias, features['item'])
    loss = tf.nn.l2_loss(score - labels) if mode is not PREDICT else None
    train_op = (tf.train.GradientDescentOptimizer(lr).minimize(loss, tf.train.get_global_step())
                if mode == TRAIN else None)
    return tf.estimator.EstimatorSpec(mode, predictions=score, loss=loss, train_op=train_op)


def ratings():
    rs = np.random.RandomState(0)
    user, item = rs.randint(5, size=32), rs.randint(6, size=32)
    return tf.data.Dataset.from_tensor_slices(
        ({'user': user, 'item': item}, ((user + item) % 4).astype(np.float32))).batch(8)


estimators = {
    'mf': tf.estimator.Estimator(MatrixFactorization(5, 6, 3), params={'lr': 0.3}),
    'bias': tf.estimator.Estimator(lambda features, labels, mode: bias_model(features, labels, mode, 6, 0.05)),
}
for name, estimator in sorted(estimators.items()):
    estimator.train(lambda: ratings().repeat(3))
    print('RESULT', name, '%.6f' % estimator.evaluate(ratings)['loss'], '%.6f' % next(estimator.predict(ratings)))
