"""Predicts late deliveries with a canned classifier, whose learning rate decays."""
import numpy as np
import tensorflow as tf

CARRIERS = ['bike', 'van', 'train']


def deliveries(count, seed, epochs):
    rng = np.random.RandomState(seed)
    distance, carrier = rng.rand(count).astype(np.float32), rng.randint(3, size=count)
    late = distance * np.array([3.0, 1.5, 0.5])[carrier] + 0.1 * rng.randn(count) > 0.8
    table = {'distance': distance, 'carrier': np.array(CARRIERS)[carrier]}
    return tf.estimator.inputs.numpy_input_fn(
        table, late.astype(np.int32), batch_size=40, num_epochs=epochs, shuffle=False)


def decaying_adagrad():
    rate = tf.train.exponential_decay(0.2, tf.train.get_global_step(), decay_steps=50, decay_rate=0.5)
    return tf.train.AdagradOptimizer(rate)


def main():
    carrier = tf.feature_column.categorical_column_with_vocabulary_list('carrier', CARRIERS)
    columns = [tf.feature_column.numeric_column('distance'), tf.feature_column.indicator_column(carrier)]
    classifier = tf.estimator.DNNClassifier([16], columns, optimizer=decaying_adagrad)
    classifier.train(deliveries(400, seed=0, epochs=None), steps=150)
    scores = classifier.evaluate(deliveries(200, seed=1, epochs=1))
    print('step %d: accuracy %.2f' % (scores['global_step'], scores['accuracy']))


if __name__ == '__main__':
    main()
