import abc
import tensorflow as tf


class BaseModel(abc.ABC):
    """Subclasses give the network; this class owns the estimator."""

    def __init__(self, model_dir, lr=0.1):
        self.lr = lr
        self.estimator = tf.estimator.Estimator(model_fn=self._model_fn, model_dir=model_dir)

    @abc.abstractmethod
    def build_graph(self, x):
        pass

    def _model_fn(self, features, labels, mode):
        self.mode = mode
        self.loss, self.train_op, self.metrics = None, None, None
        self.predictions = self.build_graph(features['x'])
        if mode != tf.estimator.ModeKeys.PREDICT:
            self._build_loss(labels)
            self._build_optimizer()
            self.metrics = {'mse': tf.metrics.mean_squared_error(labels, self.predictions)}
        return tf.estimator.EstimatorSpec(mode=mode, loss=self.loss, train_op=self.train_op,
                                          eval_metric_ops=self.metrics, predictions={'y': self.predictions})

    def _build_loss(self, labels):
        self.loss = tf.losses.absolute_difference(labels, self.predictions)

    def _build_optimizer(self):
        self.train_op = tf.train.AdadeltaOptimizer(self.lr, epsilon=1e-2).minimize(
            self.loss, global_step=tf.train.get_global_step())

    def _input(self, x, y=None, epochs=1):
        return tf.estimator.inputs.numpy_input_fn({'x': x}, y, batch_size=7, num_epochs=epochs, shuffle=False)

    def fit(self, x, y, epochs):
        self.estimator.train(self._input(x, y, epochs))
        return self

    def score(self, x, y):
        return self.estimator.evaluate(self._input(x, y))['mse']

    def predict(self, x):
        return [p['y'] for p in self.estimator.predict(self._input(x))]
