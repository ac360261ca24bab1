import numpy as np
import tensorflow as tf
import tensorflow.contrib.slim as slim

from ganlib import WGAN_GP

flags = tf.app.flags
flags.DEFINE_integer("steps", 8, "Steps to train [8]")
flags.DEFINE_float("learning_rate", 0.01, "Learning rate of adam [0.01]")
flags.DEFINE_float("beta1", 0.5, "Momentum term of adam [0.5]")
FLAGS = flags.FLAGS


def main(_):
    np.random.seed(12)
    run_config = tf.ConfigProto()
    run_config.gpu_options.allow_growth = True

    with tf.Session(config=run_config) as sess:
        gan = WGAN_GP(sess)
        slim.model_analyzer.analyze_vars(tf.trainable_variables(), print_info=True)
        gan.train(FLAGS)


if __name__ == '__main__':
    tf.app.run()
