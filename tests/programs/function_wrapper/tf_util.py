import tensorflow as tf


def function(inputs, outputs, updates=()):
    """Just like Theano's: returns a callable that feeds the inputs and fetches the outputs."""
    update_group = tf.group(*updates)

    def call(*args):
        results = tf.get_default_session().run(list(outputs) + [update_group], feed_dict=dict(zip(inputs, args)))
        return results[:-1]
    return call


def flatgrad(loss, var_list):
    grads = tf.gradients(loss, var_list)
    return tf.concat(axis=0, values=[
        tf.reshape(grad if grad is not None else tf.zeros_like(v), [-1]) for v, grad in zip(var_list, grads)])


class SetFromFlat(object):
    def __init__(self, var_list):
        sizes = [v.get_shape().num_elements() for v in var_list]
        self.theta = tf.placeholder(tf.float32, [sum(sizes)])
        self.op = tf.group(*[tf.assign(v, tf.reshape(part, v.shape))
                             for v, part in zip(var_list, tf.split(self.theta, sizes))])

    def __call__(self, theta):
        tf.get_default_session().run(self.op, feed_dict={self.theta: theta})
