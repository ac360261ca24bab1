"""Snippets that use tf.layers."""

CORE_CASES = {
    "dense": "tf.layers.dense(tf.layers.dense(x2, 700, tf.nn.tanh), 2, use_bias=False, trainable=False)",
    "dense float64 rank 3": "tf.layers.dense(d3, 6 / 2, 'relu', bias_initializer=tf.ones_initializer)",
    "dense regularized": """
        with tf.variable_scope(
            "a", initializer=tf.constant_initializer(0.2), regularizer=slim.l1_regularizer(0.1)
        ):
            y = tf.layers.dense(x2, 3, kernel_regularizer=slim.l2_regularizer(0.3), bias_initializer=None)
        y = tf.layers.dense(y, 2, activity_regularizer=slim.l2_regularizer(0.5), bias_regularizer="l2")
    """,
    "dense reuse": """
        def net(x, reuse):
            with tf.variable_scope("net", reuse=reuse):
                return tf.layers.dense(tf.layers.dense(x, 3, kernel_regularizer=slim.l2_regularizer(0.1)), 2)
        y = [net(x2, False), net(t2, True), tf.layers.dense(x2, 2), tf.layers.dense(t2, 2, reuse=True)]
        y += [tf.layers.dense(x, 2, name="auto", reuse=tf.AUTO_REUSE) for x in (x2, t2)]
    """,
    "functions as values": """
        conv = functools.partial(tf.layers.conv2d, padding="same", name="c")
        norm, pool, flat = tf.layers.batch_normalization, tf.layers.max_pooling2d, tf.layers.flatten
        y = flat(pool(norm(conv(x4, 3, 2, 1), -1, 0.5, training=True), 2, 1, name="a/b"))
        y = tf.layers.dense(y, 2, tf.nn.elu, **{"use_bias": False})
    """,
    "conv1d": """
        [tf.layers.conv1d(x3, 2, 3, padding='causal', dilation_rate=2), tf.layers.conv1d(d3, 2, 2, 2)]
    """,
    "conv2d": "tf.layers.conv2d(x4, 3, [3, 2], 2, 'SAME', 'channels_last', 1, tf.nn.relu)",
    "conv2d dilated float64": "tf.layers.conv2d(d4, 3, 2, dilation_rate=(2, 1))",
    "conv3d": "tf.layers.conv3d(x5, 2, 2, (1, 2, 1), 'same')",
    "transposed": """
        y = [
            tf.layers.conv2d_transpose(x4, 2, k, s, p) for k, s in ((3, 2), (1, 2)) for p in ("valid", "same")
        ]
        y.append(tf.layers.conv3d_transpose(x5, 1, 2, 2, "valid", "channels_last", tf.nn.relu))
    """,
    "separable": """
        y = tf.layers.separable_conv2d(x4, 3, 3, 2, "same", depth_multiplier=2)
        y = y, tf.layers.separable_conv1d(x3, 2, 2, 2, depthwise_regularizer=slim.l2_regularizer(0.1))
    """,
    "pooling": """
        y = [tf.layers.max_pooling1d(x3, 3, 2), tf.layers.average_pooling1d(x3, 3, 2, "same")]
        y += [tf.layers.max_pooling2d(d4, [3, 2], 2, "SAME"), tf.layers.average_pooling2d(d4, 3, 2, "same")]
        y += [tf.layers.max_pooling3d(x5, 2, 1), tf.layers.average_pooling3d(x5, pool_size=2, strides=2)]
    """,
    "flatten": "[tf.layers.flatten(d4), tf.layers.flatten(x4, 'f', 'channels_first'), tf.layers.flatten(w1)]",
    "dropout": """
        y = [tf.layers.dropout(x2), tf.layers.dropout(d2, 0.3, seed=1, training=True)]
        y += [tf.layers.dropout(x3, share, [None, 1, 6], 2, flag) for flag in (on, off)]
    """,
    "batch norm images": "tf.layers.batch_normalization(x4, momentum=0.6, training=True)",
    "batch norm inference": "[tf.layers.batch_normalization(x4), tf.layers.batch_normalization(x2)]",
    "batch norm vectors": "tf.layers.batch_normalization(d2, momentum=0.6, center=False, training=True)",
    "batch norm tensors": """
        y = [tf.layers.batch_normalization(x, momentum=share, training=on) for x in (x2, x4)]
        y += [tf.layers.batch_normalization(x, momentum=0.5, training=off) for x in (x2, x4)]
    """,
    "batch norm small epsilon": """
        y = [
            tf.layers.batch_normalization(x4 / 300, epsilon=1e-8, training=True, fused=f)
            for f in (None, False)
        ]
        y.append(tf.layers.batch_normalization(x4, momentum=0.5, training=True, fused=False, scale=False))
    """,
    "unknown shapes": """
        y = [tf.layers.batch_normalization(x, momentum=any_share, training=any_on) for x in (x2, any_x4)]
        y += [tf.layers.dropout(x2, any_share, seed=1, training=any_on), tf.layers.dense(any_x3, 2)]
        y += [tf.layers.conv2d(any_x4, 2, 3, 2), tf.layers.conv2d_transpose(any_x4, 2, 3, 2)]
        y += [tf.layers.max_pooling2d(any_x4, 2, 2), tf.layers.flatten(any_x4)]
    """,
    "batch norm axes": "[tf.layers.batch_normalization(x3, a, 0.5, training=True) for a in (1, [1, 2])]",
    "batch norm frozen": """
        [tf.layers.batch_normalization(x, training=True, trainable=False) for x in (x2, x4)]
    """,
    "batch norm by scope": """
        for name in ("left", "right"):
            with tf.variable_scope(name):
                y = tf.layers.batch_normalization(
                    x2, training=True, gamma_regularizer=slim.l2_regularizer(0.1)
                )
        facts = [len(tf.get_collection(key, "left")) for key in ("update_ops", "regularization_losses")]
    """,
    "objects": """
        first, second = tf.layers.Dense(6, tf.nn.tanh, name="d"), tf.layers.Dense(units=2, name="d")
        with tf.variable_scope("here"):
            y = second(first(x2))
        y = [y, first.apply(t2), first.kernel, tf.layers.Dropout(0.4, seed=3)(x2, training=on)]
        y.append(tf.layers.BatchNormalization(momentum=0.5)(x4, training=True))
        facts = [first.scope_name, first.units, [v.name for v in second.trainable_variables]]
    """,
    "convolution objects": """
        y = [tf.layers.Conv1D(2, 2)(x3), tf.layers.Conv2D(2, 2, 2, "same")(x4), tf.layers.Conv3D(1, 2)(x5)]
        y += [tf.layers.Conv2DTranspose(1, 2)(x4), tf.layers.Conv3DTranspose(1, 2, use_bias=False)(x5)]
        y += [tf.layers.SeparableConv1D(2, 2)(x3), tf.layers.SeparableConv2D(2, 2)(x4)]
    """,
    "stateless objects": """
        y = [tf.layers.MaxPooling1D(2, 1)(x3), tf.layers.AveragePooling1D(2, 2)(x3), tf.layers.Flatten()(d4)]
        y += [tf.layers.MaxPooling2D(2, 1)(x4), tf.layers.AveragePooling2D(2, 2, "same")(x4)]
        y += [tf.layers.MaxPooling3D(2, 1)(x5), tf.layers.AveragePooling3D(2, 2)(x5)]
    """,
    "subclass": """
        class ScaledBlock(tf.layers.Layer):
            def build(self, shape):
                self.gain = self.add_variable("gain", [shape[-1]], regularizer=slim.l2_regularizer(0.2))
                self.inner = tf.layers.Dense(6)
            def call(self, x):
                return tf.layers.dense(self.inner(x * self.gain), 6) + tf.get_variable("shift", [6])
        block = ScaledBlock()
        y = [block(block(x2)), ScaledBlock(trainable=False)(t2)]
    """,
}
