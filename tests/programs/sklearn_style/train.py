"""An ensemble of estimators with fit and predict, each with a graph and a session of its own."""
import numpy as np
import tensorflow as tf


class DNNRegressor:
    def __init__(self, n_neurons=4, optimizer_class=tf.train.AdamOptimizer, learning_rate=0.05,
                 activation=tf.nn.elu, batch_norm_momentum=None, random_state=0):
        self.n_neurons = n_neurons
        self.optimizer_class = optimizer_class
        self.learning_rate = learning_rate
        self.activation = activation
        self.batch_norm_momentum = batch_norm_momentum
        self.random_state = random_state
        self._session = None

    def _build_graph(self, n_inputs):
        rnd = np.random.RandomState(self.random_state)
        X = tf.placeholder(tf.float32, shape=(None, n_inputs), name="X")
        y = tf.placeholder(tf.float32, shape=(None), name="y")
        if self.batch_norm_momentum:
            self._training = tf.placeholder_with_default(False, shape=(), name='training')
        else:
            self._training = None

        hidden = tf.layers.dense(X, self.n_neurons, use_bias=False, name="hidden",
                                 kernel_initializer=tf.constant_initializer(rnd.randn(n_inputs, self.n_neurons)))
        if self.batch_norm_momentum:
            hidden = tf.layers.batch_normalization(hidden, momentum=self.batch_norm_momentum, training=self._training)
        output = tf.layers.dense(self.activation(hidden), 1, kernel_initializer=tf.constant_initializer(0.2))[:, 0]
        loss = tf.reduce_mean(tf.square(output - y), name="loss")
        training_op = self.optimizer_class(learning_rate=self.learning_rate).minimize(loss)

        # Make the important operations available easily to other methods
        self._X, self._y = X, y
        self._output, self._loss, self._training_op = output, loss, training_op
        self._init = tf.global_variables_initializer()

    def close_session(self):
        if self._session:
            self._session.close()

    def fit(self, X, y, n_epochs=6):
        self.close_session()
        self._graph = tf.Graph()
        with self._graph.as_default():
            self._build_graph(X.shape[1])
            extra_update_ops = tf.get_collection(tf.GraphKeys.UPDATE_OPS)

        self._session = tf.Session(graph=self._graph)
        with self._session.as_default() as sess:
            self._init.run()
            for epoch in range(n_epochs):
                feed_dict = {self._X: X[epoch % 2::2], self._y: y[epoch % 2::2]}
                if self._training is not None:
                    feed_dict[self._training] = True
                sess.run(self._training_op, feed_dict=feed_dict)
                if extra_update_ops:
                    sess.run(extra_update_ops, feed_dict=feed_dict)
        return self

    def predict(self, X):
        if not self._session:
            raise RuntimeError("This %s instance is not fitted yet" % self.__class__.__name__)
        with self._session.as_default():
            return self._output.eval(feed_dict={self._X: X})


if __name__ == "__main__":
    X = np.random.RandomState(4).randn(50, 3)
    y = np.maximum(X[:, 0], X[:, 1])
    grid = [
        dict(),
        dict(n_neurons=6, activation=tf.tanh, batch_norm_momentum=0.5, random_state=1),
        dict(optimizer_class=tf.train.GradientDescentOptimizer, learning_rate=0.1, random_state=2),
    ]
    models = [DNNRegressor(**params).fit(X[:40], y[:40]) for params in grid]
    for model in models:
        print("RESULT", *model.predict(X[40:44]))
    models[0].fit(X[:20, :2], y[:20], n_epochs=3)
    print("RESULT refitted", *models[0].predict(X[40:44, :2]))
    print("RESULT untouched", *models[1].predict(X[44:48]))
