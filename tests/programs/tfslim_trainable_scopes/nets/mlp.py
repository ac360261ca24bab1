import numpy as np
import tensorflow as tf

slim = tf.contrib.slim


def _initializer(shape, dtype=None, partition_info=None):
  rows, columns = map(int, shape)
  return np.random.RandomState(rows + 7 * columns).normal(0, .5, (rows, columns)).astype(np.float32)


def mlp_arg_scope(weight_decay):
  with slim.arg_scope([slim.fully_connected], weights_initializer=_initializer,
                      weights_regularizer=slim.l2_regularizer(weight_decay)):
    with slim.arg_scope([slim.batch_norm], decay=0.8) as sc:
      return sc


@slim.add_arg_scope
def block(net, width, scope, outputs_collections=None, **kwargs):
  return slim.fully_connected(net, width, scope=scope, outputs_collections=outputs_collections, **kwargs)


def mlp(inputs, num_classes, width=6):
  with tf.variable_scope('mlp', use_resource=True) as sc:
    end_points_collection = sc.original_name_scope + '_end_points'
    with slim.arg_scope([block], outputs_collections=end_points_collection):
      net = block(inputs, width, 'fc1', normalizer_fn=slim.batch_norm)
      net = block(net, width, 'fc2')
    end_points = slim.utils.convert_collection_to_dict(end_points_collection)
    net = end_points['logits'] = slim.fully_connected(net, num_classes, activation_fn=None, scope='logits')
    return net, end_points
