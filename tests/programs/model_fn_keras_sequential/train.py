import numpy as np
import tensorflow as tf


def init(shape, dtype=None):
  return np.random.RandomState(int(np.prod(shape))).randn(*shape).astype(np.float32) * 0.25


def create_model(data_format):
  l = tf.keras.layers
  max_pool = l.MaxPooling2D((2, 2), (2, 2), padding='same', data_format=data_format)
  return tf.keras.Sequential([
      l.Reshape(target_shape=[8, 8, 1], input_shape=(8 * 8,)),
      l.Conv2D(3, 3, padding='same', data_format=data_format, activation=tf.nn.relu, kernel_initializer=init),
      max_pool,
      l.Conv2D(4, 3, padding='same', data_format=data_format, activation='relu', kernel_initializer=init),
      max_pool,
      l.Flatten(),
      l.Dense(8, activation=tf.nn.relu, kernel_initializer=init),
      l.Dropout(0.0),
      l.Dense(3, kernel_initializer=init)
  ])


def model_fn(features, labels, mode, params):
  model = create_model(params['data_format'])
  image = features
  if isinstance(image, dict):
    image = features['image']

  if mode == tf.estimator.ModeKeys.PREDICT:
    logits = model(image, training=False)
    predictions = {'classes': tf.argmax(logits, axis=1), 'probabilities': tf.nn.softmax(logits)}
    return tf.estimator.EstimatorSpec(
        mode=tf.estimator.ModeKeys.PREDICT, predictions=predictions,
        export_outputs={'classify': tf.estimator.export.PredictOutput(predictions)})
  if mode == tf.estimator.ModeKeys.TRAIN:
    optimizer = tf.train.AdamOptimizer(learning_rate=1e-2, epsilon=1e-4)
    logits = model(image, training=True)
    loss = tf.losses.sparse_softmax_cross_entropy(labels=labels, logits=logits)
    accuracy = tf.metrics.accuracy(labels=labels, predictions=tf.argmax(logits, axis=1))
    tf.identity(1e-2, 'learning_rate')
    tf.summary.scalar('train_accuracy', accuracy[1])
    return tf.estimator.EstimatorSpec(
        mode=tf.estimator.ModeKeys.TRAIN, loss=loss,
        train_op=optimizer.minimize(loss, tf.train.get_or_create_global_step()))
  if mode == tf.estimator.ModeKeys.EVAL:
    logits = model(image, training=False)
    loss = tf.losses.sparse_softmax_cross_entropy(labels=labels, logits=logits)
    return tf.estimator.EstimatorSpec(
        mode=tf.estimator.ModeKeys.EVAL, loss=loss,
        eval_metric_ops={'accuracy': tf.metrics.accuracy(labels=labels, predictions=tf.argmax(logits, axis=1))})


def main():
  rs = np.random.RandomState(4)
  y = rs.randint(3, size=32)
  x = (rs.randn(3, 64)[y] + rs.randn(32, 64) * .5).astype(np.float32)
  data_format = 'channels_first' if tf.test.is_built_with_cuda() and False else 'channels_last'
  classifier = tf.estimator.Estimator(model_fn=model_fn, model_dir='m', params={'data_format': data_format})

  def train_input_fn():
    return tf.data.Dataset.from_tensor_slices((x, y)).cache().batch(8).repeat(2)

  def eval_input_fn():
    return tf.data.Dataset.from_tensor_slices((x, y)).batch(16).make_one_shot_iterator().get_next()

  for _ in range(2):
    classifier.train(input_fn=train_input_fn)
    results = classifier.evaluate(input_fn=eval_input_fn)
    print('RESULT %.6f %.6f' % (results['loss'], results['accuracy']))
  print('RESULT', *[n for n in classifier.get_variable_names() if 'Adam' not in n])
  print('RESULT %.6f' % next(classifier.predict(eval_input_fn))['probabilities'][0])


if __name__ == '__main__':
  main()
