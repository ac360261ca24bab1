"""slim's ResNet-50 on random 224x224 images: `train.py STEPS BATCH_SIZE`."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib.slim import nets

slim = tf.contrib.slim
STEPS, BATCH_SIZE = int(sys.argv[1]), int(sys.argv[2])

rng = np.random.RandomState(0)
examples = rng.rand(16, 224, 224, 3).astype(np.float32), rng.randint(1000, size=16)
batches = tf.data.Dataset.from_tensor_slices(examples).shuffle(16).repeat().batch(BATCH_SIZE)
images, labels = batches.make_one_shot_iterator().get_next()

with slim.arg_scope(nets.resnet_v1.resnet_arg_scope()):
    logits, _ = nets.resnet_v1.resnet_v1_50(images, num_classes=1000, is_training=True)
tf.losses.sparse_softmax_cross_entropy(labels, tf.squeeze(logits, [1, 2]))
train_op = slim.learning.create_train_op(tf.losses.get_total_loss(), tf.train.MomentumOptimizer(0.001, 0.9))
tf.logging.set_verbosity(tf.logging.INFO)
slim.learning.train(train_op, None, number_of_steps=STEPS)
