"""Contains a factory for building various models."""
import functools

import tensorflow as tf

from nets import mlp

slim = tf.contrib.slim

networks_map = {'mlp': mlp.mlp, 'mlp_wide': functools.partial(mlp.mlp, width=32)}


def get_network_fn(name, num_classes, weight_decay=0.0):
  if name not in networks_map:
    raise ValueError('Name of network unknown %s' % name)
  func = networks_map[name]

  @functools.wraps(func)
  def network_fn(images, **kwargs):
    with slim.arg_scope(mlp.mlp_arg_scope(weight_decay)):
      return func(images, num_classes=num_classes, **kwargs)
  return network_fn
