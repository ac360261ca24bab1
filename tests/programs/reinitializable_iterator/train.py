import numpy as np
import tensorflow as tf

EPOCHS = 4
rng = np.random.RandomState(11)


def make_split(n):
    x = rng.randint(0, 255, (n, 6)).astype(np.uint8)
    return x, (x[:, 0] > x[:, 3]).astype(np.int64)


def preprocess(x, y):
    return tf.to_float(x) / 128. - 1., tf.one_hot(y, 2)


class Net(object):
    def __init__(self):
        self.gstep = tf.Variable(0, dtype=tf.int32, trainable=False, name='global_step')

    def get_data(self):
        with tf.name_scope('data'):
            train_data = tf.data.Dataset.from_tensor_slices(make_split(50)).map(preprocess).batch(16)
            test_data = tf.data.Dataset.from_tensor_slices(make_split(30)).map(preprocess).batch(20)
            iterator = tf.data.Iterator.from_structure(train_data.output_types, train_data.output_shapes)
            self.img, self.label = iterator.get_next()

            self.train_init = iterator.make_initializer(train_data)  # initializer for train_data
            self.test_init = iterator.make_initializer(test_data)    # initializer for test_data

    def inference(self):
        layers = [tf.layers.Dense(5, tf.nn.tanh, kernel_initializer=tf.constant_initializer(rng.randn(6, 5))),
                  tf.layers.Dense(2, kernel_initializer=tf.constant_initializer(rng.randn(5, 2)))]
        self.logits = self.img
        for layer in layers:
            self.logits = layer(self.logits)

    def loss(self):
        entropy = tf.nn.softmax_cross_entropy_with_logits_v2(labels=self.label, logits=self.logits)
        self.loss = tf.reduce_mean(entropy, name='loss')

    def optimize(self):
        self.opt = tf.train.AdamOptimizer(0.05).minimize(self.loss, global_step=self.gstep)

    def summary(self):
        with tf.name_scope('summaries'):
            tf.summary.scalar('loss', self.loss)
            tf.summary.histogram('logits', self.logits)
            self.summary_op = tf.summary.merge_all()

    def eval(self):
        correct_preds = tf.equal(tf.argmax(self.logits, 1), tf.argmax(self.label, 1))
        self.accuracy = tf.reduce_sum(tf.cast(correct_preds, tf.float32))

    def build(self):
        self.get_data()
        self.inference()
        self.loss()
        self.optimize()
        self.eval()
        self.summary()

    def train_one_epoch(self, sess, init, writer, step):
        sess.run(init)
        total_loss = 0
        try:
            while True:
                _, l, summaries = sess.run([self.opt, self.loss, self.summary_op])
                writer.add_summary(summaries, global_step=step)
                step += 1
                total_loss += l
        except tf.errors.OutOfRangeError:
            pass
        print('RESULT step', step, 'loss', total_loss)
        return step

    def eval_once(self, sess, init, name):
        sess.run(init)
        total_correct_preds = 0
        try:
            while True:
                total_correct_preds += sess.run(self.accuracy)
        except tf.errors.OutOfRangeError:
            pass
        print('RESULT', name, 'correct', total_correct_preds)
        return total_correct_preds

    def train(self, n_epochs):
        writer = tf.summary.FileWriter('./graphs', tf.get_default_graph())
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            step = self.gstep.eval()
            for epoch in range(n_epochs):
                step = self.train_one_epoch(sess, self.train_init, writer, step)
                correct = self.eval_once(sess, self.test_init, 'test')
                writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag='correct', simple_value=correct)]), step)
            self.eval_once(sess, self.train_init, 'train')
        writer.close()


if __name__ == '__main__':
    model = Net()
    model.build()
    model.train(n_epochs=EPOCHS)
