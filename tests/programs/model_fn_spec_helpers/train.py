# -*- coding: utf-8 -*-
"""Factorization machine on libsvm text."""
import numpy as np
import tensorflow as tf

import specs

FLAGS = tf.app.flags.FLAGS
tf.app.flags.DEFINE_integer("feature_size", 12, "Number of features")
tf.app.flags.DEFINE_string("model_dir", "fm", "model check point dir")


def input_fn(filenames, batch_size=8, num_epochs=1):
    def decode_libsvm(line):
        columns = tf.string_split([line], ' ')
        labels = tf.string_to_number(columns.values[0], out_type=tf.float32)
        splits = tf.string_split(columns.values[1:], ':')
        id_vals = tf.reshape(splits.values, splits.dense_shape)
        ids, vals = tf.split(id_vals, num_or_size_splits=2, axis=1)
        return {"ids": tf.string_to_number(ids, out_type=tf.int32), "vals": tf.string_to_number(vals)}, labels

    dataset = tf.data.TextLineDataset(filenames).map(decode_libsvm).prefetch(50)
    dataset = dataset.repeat(num_epochs)
    dataset = dataset.batch(batch_size)
    iterator = dataset.make_one_shot_iterator()
    batch_features, batch_labels = iterator.get_next()
    return batch_features, batch_labels


def model_fn(features, labels, mode, params):
    n = params["feature_size"]
    rs = np.random.RandomState(0)
    B = tf.get_variable(name='fm_bias', shape=[1], initializer=tf.constant_initializer(0.0))
    W = tf.get_variable(name='fm_w', initializer=rs.randn(n).astype('f') * .1)
    V = tf.get_variable(name='fm_v', initializer=rs.randn(n, 4).astype('f') * .1)
    ids = tf.reshape(features['ids'], shape=[-1, 3])
    vals = tf.reshape(features['vals'], shape=[-1, 3])
    with tf.variable_scope("First-order"):
        y_w = tf.reduce_sum(tf.multiply(tf.nn.embedding_lookup(W, ids), vals), 1)
    with tf.variable_scope("Second-order"):
        emb = tf.nn.embedding_lookup(V, ids) * tf.expand_dims(vals, -1)
        y_v = 0.5 * tf.reduce_sum(tf.square(tf.reduce_sum(emb, 1)) - tf.reduce_sum(tf.square(emb), 1), 1)
    return specs.binary_head(mode, B + y_w + y_v, labels, params)


def main(_):
    rs = np.random.RandomState(5)
    with open('tr.libsvm', 'w') as f:
        for _ in range(36):
            ids = rs.choice(12, 3, replace=False)
            f.write('%d %s\n' % (ids.sum() > 16, ' '.join('%d:%.2f' % (i, rs.rand() + .5) for i in ids)))
    config = tf.estimator.RunConfig().replace(session_config=tf.ConfigProto(device_count={'GPU': 0}),
                                              log_step_count_steps=10, save_summary_steps=10)
    FM = tf.estimator.Estimator(model_fn=model_fn, model_dir=FLAGS.model_dir, config=config,
                                params={"feature_size": FLAGS.feature_size, "lr": 0.05, "l2": 1e-3})
    train_spec = tf.estimator.TrainSpec(input_fn=lambda: input_fn(['tr.libsvm'], num_epochs=4))
    eval_spec = tf.estimator.EvalSpec(input_fn=lambda: input_fn(['tr.libsvm']), steps=None,
                                      start_delay_secs=1000, throttle_secs=1200)
    metrics, _ = tf.estimator.train_and_evaluate(FM, train_spec, eval_spec)
    for key in sorted(metrics):
        print('RESULT', key, '%.6f' % metrics[key])
    preds = FM.predict(input_fn=lambda: input_fn(['tr.libsvm']), predict_keys="p")
    print('RESULT %.6f' % sum(p['p'] for p in preds))


if __name__ == "__main__":
    tf.app.run()
