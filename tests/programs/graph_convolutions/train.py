import numpy as np
import tensorflow as tf

from models import NodeClassifier

np.random.seed(123)
community = np.arange(18) % 3
adj = np.random.rand(18, 18) < np.where(community[:, None] == community, .6, .1)
features = np.random.randn(18, 4) + np.eye(4)[community]
train_mask = np.arange(18) < 9


def sparse_to_tuple(matrix):
    return np.argwhere(matrix), matrix[matrix != 0], matrix.shape


def construct_feed_dict(mask, placeholders):
    feed_dict = dict()
    feed_dict.update({placeholders['labels']: np.eye(3)[community]})
    feed_dict.update({placeholders['labels_mask']: mask})
    feed_dict.update({placeholders['features']: features})
    feed_dict.update({placeholders['support'][i]: support[i] for i in range(len(support))})
    return feed_dict


support = [sparse_to_tuple(np.eye(18)), sparse_to_tuple(adj / (1. + adj.sum(1, keepdims=True)))]
placeholders = {
    'support': [tf.sparse_placeholder(tf.float32) for _ in range(2)],
    'features': tf.placeholder(tf.float32, shape=(None, features.shape[1])),
    'labels': tf.placeholder(tf.float32, shape=(None, 3)),
    'labels_mask': tf.placeholder(tf.int32),
}
model = NodeClassifier(placeholders, input_dim=4)
print('RESULT', *sorted(model.vars))

sess = tf.Session()
sess.run(tf.global_variables_initializer())
for epoch in range(7):
    outs = sess.run([model.opt_op, model.loss], feed_dict=construct_feed_dict(train_mask, placeholders))
    cost_val = sess.run(model.loss, feed_dict=construct_feed_dict(~train_mask, placeholders))
    print('RESULT epoch', epoch, 'train_loss=', outs[1], 'val_loss=', cost_val)
print('RESULT', *sess.run(model.predict(), construct_feed_dict(train_mask, placeholders))[-1])
