#! /usr/bin/env python
import numpy as np
import tensorflow as tf

from text_cnn import TextCNN

tf.flags.DEFINE_string("filter_sizes", "2,3", "Comma-separated filter sizes")
tf.flags.DEFINE_integer("evaluate_every", 4, "Evaluate model on dev set after this many steps")
FLAGS = tf.flags.FLAGS


def train(x_train, y_train, x_dev, y_dev):
    with tf.Graph().as_default():
        sess = tf.Session(config=tf.ConfigProto(allow_soft_placement=True))
        with sess.as_default():
            cnn = TextCNN(x_train.shape[1], 30, 4, list(map(int, FLAGS.filter_sizes.split(","))), 3, 0.01)

            global_step = tf.Variable(0, name="global_step", trainable=False)
            optimizer = tf.train.AdamOptimizer(2e-2)
            grads_and_vars = optimizer.compute_gradients(cnn.loss)
            train_op = optimizer.apply_gradients(grads_and_vars, global_step=global_step)

            # Keep track of gradient values (optional)
            grad_summaries = []
            for g, v in grads_and_vars:
                if g is not None:
                    grad_summaries.append(tf.summary.histogram("{}/grad/hist".format(v.name), g))
            loss_summary = tf.summary.scalar("loss", cnn.loss)
            train_summary_op = tf.summary.merge([loss_summary, tf.summary.merge(grad_summaries)])
            dev_summary_op = tf.summary.merge([loss_summary])
            train_summary_writer = tf.summary.FileWriter("runs/train", sess.graph)
            dev_summary_writer = tf.summary.FileWriter("runs/dev")

            sess.run(tf.global_variables_initializer())
            sess.run(cnn.embedding_init, feed_dict={cnn.pretrained: np.random.randn(30, 4)})
            sess.graph.finalize()

            def feed(x_batch, y_batch):
                return {cnn.input_x: x_batch, cnn.input_y: y_batch, cnn.dropout_keep_prob: 1.0}

            def train_step(x_batch, y_batch):
                _, summaries, loss = sess.run([train_op, train_summary_op, cnn.loss], feed(x_batch, y_batch))
                step = tf.train.global_step(sess, global_step)
                print("RESULT step {}, loss {:g}".format(step, loss))
                train_summary_writer.add_summary(summaries, step)
                return step

            def dev_step(x_batch, y_batch, writer=None):
                step, summaries, loss, accuracy = sess.run(
                    [global_step, dev_summary_op, cnn.loss, cnn.accuracy], feed(x_batch, y_batch))
                print("RESULT dev step {}, loss {:g}, acc {:g}".format(step, loss, accuracy))
                if writer:
                    writer.add_summary(summaries, step)

            pairs = list(zip(x_train, y_train)) * 2
            for start in range(0, len(pairs), 5):
                if train_step(*zip(*pairs[start:start + 5])) % FLAGS.evaluate_every == 0:
                    dev_step(x_dev, y_dev, writer=dev_summary_writer)


def main(argv=None):
    np.random.seed(10)
    x = np.random.randint(30, size=(40, 6))
    y = np.eye(2)[(x < 4).any(1).astype(int)]
    train(x[:28], y[:28], x[28:], y[28:])


if __name__ == '__main__':
    tf.app.run()
