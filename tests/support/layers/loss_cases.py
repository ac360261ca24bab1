"""Snippets that use losses, regularizers and initializers."""

LOSS_CASES = {
    "reductions": """
        r = tf.losses.Reduction
        kinds = [
            r.NONE,
            r.SUM,
            r.MEAN,
            r.SUM_OVER_BATCH_SIZE,
            r.SUM_BY_NONZERO_WEIGHTS,
            r.SUM_OVER_NONZERO_WEIGHTS,
        ]
        y = [
            tf.losses.compute_weighted_loss(d2, w, reduction=k)
            for k in kinds
            for w in (1.0, 0.0, 3, w1[:, None])
        ]
    """,
    "regression": """
        y = [tf.losses.absolute_difference(t2, x2, w1[:, None]), tf.losses.mean_squared_error(d2, x2, share)]
        y += [tf.losses.huber_loss(t2, x2, delta=0.7), tf.losses.hinge_loss(t2 > 0, x2)]
        y += [tf.losses.log_loss(tf.sigmoid(t2), tf.sigmoid(x2), epsilon=0.01)]
        y += [tf.losses.cosine_distance(t2, x2, 1, w1[:, None]), tf.losses.cosine_distance(t2, x2, dim=0)]
    """,
    "pairwise": """
        [tf.losses.mean_pairwise_squared_error(t2, x2, w) for w in (2.0, w1[:, None], tf.nn.relu(t2))]
    """,
    "cross entropy": """
        y = [tf.losses.sigmoid_cross_entropy(t2 > 0, d2, label_smoothing=0.2)]
        y += [tf.losses.softmax_cross_entropy(tf.nn.softmax(t2), x2, w1, 0.1)]
        y += [tf.losses.softmax_cross_entropy(tf.nn.softmax(d3), x3, label_smoothing=0.3)]
    """,
    "sparse cross entropy": """
        loss = tf.losses.sparse_softmax_cross_entropy
        y = [loss(classes, x2), loss(classes[:, None], x2, w1[:, None]), loss(classes, d2, w1)]
    """,
    "unknown shapes": """
        y = [tf.losses.sparse_softmax_cross_entropy(any_classes, x2, w) for w in (1.0, any_w1, any_share)]
        y += [tf.losses.mean_squared_error(any_t2, x2), tf.losses.softmax_cross_entropy(any_t2, x2, any_w1)]
    """,
    "collections": """
        with tf.name_scope("tower"):
            tf.losses.mean_squared_error(
                t2, slim.fully_connected(x2, 6, weights_regularizer=slim.l2_regularizer(0.1))
            )
            tf.losses.add_loss(tf.reduce_sum(x2))
        tf.losses.absolute_difference(t2, x2, scope="other")
        tf.losses.huber_loss(t2, x2, loss_collection=None)
        tf.losses.huber_loss(t2, x2, loss_collection="own")
        y = [
            tf.losses.get_total_loss(),
            slim.losses.get_total_loss(False),
            tf.losses.get_total_loss(scope="tower"),
        ]
        y += [tf.losses.get_losses("other"), tf.losses.get_losses(loss_collection="own")]
        y += [tf.losses.get_regularization_losses(), tf.losses.get_regularization_loss("nothing")]
    """,
    "slim regression": """
        y = [slim.losses.absolute_difference(x2, t2, w1), slim.losses.mean_squared_error(x2, t2, 0.5)]
        y += [
            slim.losses.log_loss(tf.sigmoid(x2), tf.sigmoid(t2), w1[:, None]),
            slim.losses.hinge_loss(x2, t2 > 0),
        ]
        y += [
            slim.losses.cosine_distance(x2, t2, 1, w1),
            slim.losses.compute_weighted_loss(d3, tf.nn.relu(x3[:, :, 0])),
        ]
        y += [slim.losses.mean_pairwise_squared_error(x2, t2, w) for w in (2.0, w1)]
        y += [slim.losses.compute_weighted_loss(x2, w) for w in (share, [3.0], 0)]
    """,
    "slim cross entropy": """
        y = [slim.losses.sigmoid_cross_entropy(x2, t2 > 0, w1, 0.2)]
        y += [slim.losses.softmax_cross_entropy(x3, tf.nn.softmax(d3), label_smoothing=0.3)]
        y += [slim.losses.sparse_softmax_cross_entropy(x2, classes[:, None], w1)]
    """,
    "regularizers": """
        w = tf.get_variable("w", [3, 2], regularizer=slim.l1_l2_regularizer(0.1, 0.2))
        v = tf.get_variable("v", [3], regularizer=slim.l2_regularizer(0.0))
        both = slim.sum_regularizer([slim.l1_regularizer(share), None, slim.l2_regularizer(0.0)])
        y = [
            slim.apply_regularization(both, [w, v]),
            slim.l2_regularizer(0.3)(d2),
            slim.l1_l2_regularizer(0.0)(w),
        ]
    """,
}

# With an op seed, both versions of TensorFlow draw the same numbers.
_SEEDED = """
    tf.random_uniform_initializer(seed=1); tf.initializers.random_uniform(-2, 3, 1, tf.float64)
    tf.random_normal_initializer(seed=1); tf.truncated_normal_initializer(1, 0.1, 2)
    tf.truncated_normal_initializer(seed=1); tf.uniform_unit_scaling_initializer(1.4, 1)
    tf.variance_scaling_initializer(seed=1); tf.variance_scaling_initializer(2, "fan_out", "uniform", 1)
    tf.variance_scaling_initializer(3, "fan_avg", "untruncated_normal", 1)
    tf.glorot_uniform_initializer(1); tf.glorot_normal_initializer(1)
    tf.initializers.he_normal(1); tf.initializers.he_uniform(1)
    tf.initializers.lecun_normal(1); tf.initializers.lecun_uniform(1)
    slim.xavier_initializer(seed=1); slim.xavier_initializer_conv2d(False, 1)
    slim.variance_scaling_initializer(seed=1); slim.variance_scaling_initializer(3.0, "FAN_OUT", True, 1)
    tf.zeros_initializer(); tf.zeros_initializer(tf.int32); tf.ones_initializer()
    tf.ones_initializer(tf.float64)
    tf.constant_initializer(); tf.constant_initializer(0.1); tf.constant_initializer(-2, tf.int64)
"""
INITIALIZER_CASES = {
    source: f"[{source}(shape) for shape in ([], [5], [4, 3], [2, 3, 4, 2])]"
    for source in map(str.strip, _SEEDED.strip().replace("\n", ";").split(";"))
} | {
    "orthogonal": "[tf.orthogonal_initializer(2.0, 1)(shape) for shape in ([3, 5], [2, 3, 4])]",
    "classes as initializers": """
        kinds = [tf.ones_initializer, tf.truncated_normal_initializer, tf.glorot_normal_initializer]
        y = [tf.get_variable("v%d" % i, [70, 60], initializer=c) for i, c in enumerate(kinds)]
    """,
    "identity": "tf.initializers.identity(2.0)([3, 4])",
    "constant arrays": "[tf.constant_initializer(v)([2, 3]) for v in ([1, 2], np.arange(6), np.eye(3, 2))]",
}
