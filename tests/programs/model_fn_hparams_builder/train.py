import numpy as np
import tensorflow as tf

import model


def get_input_fn(seed, repeat):
  def generator():
    rs = np.random.RandomState(seed)
    for _ in range(20):
      ids = rs.randint(1, 11, size=rs.randint(4, 8))
      yield {'ids': ids, 'weight': 1. + ids[0] % 2}, int(3 in ids)

  def input_fn(params):
    shapes = ({'ids': [None], 'weight': []}, [])
    ds = tf.data.Dataset.from_generator(generator, ({'ids': tf.int32, 'weight': tf.float32}, tf.int64), shapes)
    return ds.repeat(repeat).padded_batch(params.batch_size, shapes)
  return input_fn


def build_estimator(run_config, hparams):
  return tf.estimator.Estimator(model_fn=model.create_model_fn(model.text_cnn), config=run_config, params=hparams)


def run(estimator):
  estimator.train(get_input_fn(0, 5))
  return estimator.evaluate(get_input_fn(1, 1))


def main():
  hparams = model.default_hparams()
  hparams.parse('learning_rate=0.03,num_filters=4')
  estimator = build_estimator(tf.estimator.RunConfig(model_dir='textcnn', tf_random_seed=7), hparams)
  print('RESULT {global_step} {loss:.6f} {acc:.6f}'.format(**run(estimator)))
  print('RESULT %.6f %.6f' % tuple(next(estimator.predict(get_input_fn(1, 1)))['logits']))


main()
