import numpy as np
import tensorflow as tf


class TextCNN(object):
    """An embedding layer, followed by a convolutional, max-pooling and softmax layer."""

    def __init__(self, sequence_length, vocab_size, embedding_size, filter_sizes, num_filters, l2_reg_lambda=0.0):
        self.input_x = tf.placeholder(tf.int32, [None, sequence_length], name="input_x")
        self.input_y = tf.placeholder(tf.float32, [None, 2], name="input_y")
        self.dropout_keep_prob = tf.placeholder(tf.float32, name="dropout_keep_prob")
        l2_loss = tf.constant(0.0)

        with tf.device('/cpu:0'), tf.name_scope("embedding"):
            self.W = tf.Variable(tf.constant(0.0, shape=[vocab_size, embedding_size]), name="W")
            self.pretrained = tf.placeholder(tf.float32, [vocab_size, embedding_size])
            self.embedding_init = self.W.assign(self.pretrained)
            embedded = tf.expand_dims(tf.nn.embedding_lookup(self.W, self.input_x), -1)

        pooled_outputs = []
        for filter_size in filter_sizes:
            with tf.name_scope("conv-maxpool-%s" % filter_size):
                values = np.random.normal(scale=.3, size=[filter_size, embedding_size, 1, num_filters])
                W = tf.Variable(values.astype(np.float32), name="W")
                b = tf.Variable(tf.constant(0.1, shape=[num_filters]), name="b")
                conv = tf.nn.conv2d(embedded, filter=W, strides=[1, 1, 1, 1], padding="VALID", name="conv")
                pooled_outputs.append(tf.nn.max_pool(
                    tf.nn.relu(tf.nn.bias_add(conv, b)),
                    ksize=[1, sequence_length - filter_size + 1, 1, 1],
                    strides=[1, 1, 1, 1],
                    padding='VALID'))

        total = num_filters * len(filter_sizes)
        self.h_drop = tf.nn.dropout(tf.reshape(tf.concat(pooled_outputs, 3), [-1, total]), self.dropout_keep_prob)

        with tf.name_scope("output"):
            W = tf.get_variable("W", initializer=np.random.randn(total, 2).astype(np.float32))
            l2_loss += tf.nn.l2_loss(W)
            self.scores = tf.matmul(self.h_drop, W, name="scores")

        with tf.name_scope("loss"):
            losses = tf.nn.softmax_cross_entropy_with_logits(logits=self.scores, labels=self.input_y)
            self.loss = tf.reduce_mean(losses) + l2_reg_lambda * l2_loss
        self.accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(self.scores, 1), tf.argmax(self.input_y, 1)), "float"))
