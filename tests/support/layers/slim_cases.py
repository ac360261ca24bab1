"""Snippets that use slim's layers."""

SLIM_CASES = {
    "fully_connected": """
        slim.fully_connected(slim.fully_connected(x2, 700), 2, None, biases_initializer=None)
    """,
    "fully_connected variants": "[slim.linear(d3, 2), slim.relu(x2, 2), slim.relu6(x2 * 9, 2, scope='six')]",
    "scope defaults": """
        with tf.variable_scope("a", initializer=tf.ones_initializer(), regularizer=slim.l1_regularizer(0.1)):
            y = slim.fully_connected(
                x2, 3, weights_initializer=None, biases_regularizer=slim.l2_regularizer(0.2)
            )
            y = slim.batch_norm(y)
    """,
    "collections": """
        y = slim.conv2d(x4, 2, 3, variables_collections=["all"], scope="c", trainable=False)
        y = slim.conv2d(x4, 2, 3, variables_collections={"biases": ["all", "b"]}, scope="c", reuse=True)
        y = slim.batch_norm(y, variables_collections=["all"])
        y = slim.layer_norm(y, variables_collections={"gamma": ["b"]})
        facts = [[v.name for v in tf.get_collection(key)] for key in ("all", "b")]
    """,
    "convolutions": """
        y = [
            slim.conv1d(x3, 2, 3, 2),
            slim.conv2d(x4, 2, [3, 1], rate=2),
            slim.conv3d(x5, 2, 2, padding="VALID"),
        ]
        y += [slim.convolution(x3, 1, 2), slim.convolution1d(x3, 1, 2), slim.convolution2d(d4, 1, 2, 2)]
        y.append(slim.convolution3d(x5, 1, 1))
    """,
    "transposed": """
        y = [slim.conv2d_transpose(x4, 2, 3, 2), slim.convolution2d_transpose(x4, 2, 4, 2, "VALID")]
        y += [slim.conv3d_transpose(x5, 1, 2, 2), slim.convolution3d_transpose(x5, 1, 2)]
    """,
    "separable": """
        with slim.arg_scope([slim.separable_conv2d], weights_regularizer=slim.l2_regularizer(0.1)):
            y = [
                slim.separable_conv2d(x4, 3, 3, 2, 2),
                slim.separable_convolution2d(x4, None, [3, 2], 2, rate=2),
            ]
            y.append(slim.separable_conv2d(x4, None, 3, stride=2, normalizer_fn=slim.batch_norm))
            y.append(slim.separable_conv2d(x4, 2, 2, pointwise_initializer=tf.ones_initializer(), rate=2))
    """,
    "normalizers": """
        y = slim.conv2d(
            x4, 3, 3, normalizer_fn=slim.batch_norm, normalizer_params={"decay": 0.5, "scale": True}
        )
        y = slim.conv2d(y, 3, 3, normalizer_fn=tf.layers.batch_normalization)
        y = slim.fully_connected(slim.flatten(y), 5, tf.tanh, slim.layer_norm)
    """,
    "bias_add": "slim.bias_add(x4, tf.nn.relu, tf.ones_initializer(), slim.l2_regularizer(0.1))",
    "pools": """
        y = [
            slim.max_pool2d(x4, 3),
            slim.avg_pool2d(x4, [3, 2], 1, "SAME"),
            slim.avg_pool2d(x4, x4.shape[1:3]),
        ]
        y += [slim.max_pool3d(x5, 2, padding="SAME"), slim.avg_pool3d(x5, 2)]
    """,
    "stateless": """
        y = [slim.softmax(x3), slim.one_hot_encoding(classes, 6, 0.9, 0.1), slim.flatten(d3)]
        y += [slim.maxout(x3, 3), tf.reshape(slim.unit_norm(x3, 1, 0.1), [-1, 7, 6])]
    """,
    "dropout": """
        y = [slim.dropout(x2, 0.8, seed=1), slim.dropout(x2, is_training=False), slim.dropout(x2, 1.0)]
        y += [slim.dropout(x3, share, [1, 7, 6], flag, seed=2) for flag in (on, off)]
    """,
    "batch norm": "[slim.batch_norm(x, 0.5, scale=True, activation_fn=tf.nn.elu) for x in (x2, x3, x4, d3)]",
    "batch norm inference": "[slim.batch_norm(x, is_training=False) for x in (x2, x3, x4)]",
    "batch norm tensors": "[slim.batch_norm(x, share, is_training=f) for x in (x2, x4) for f in (on, off)]",
    "batch norm not fused": "[slim.batch_norm(x, 0.5, fused=False, center=False) for x in (x2, x4)]",
    "batch norm frozen": "[slim.batch_norm(x, 0.5, trainable=False) for x in (x2, x3, x4)]",
    "batch norm in place": """
        with slim.arg_scope([slim.batch_norm], decay=0.5, updates_collections=None, scale=True):
            y = [slim.batch_norm(x, is_training=f) for x in (x3, x4) for f in (True, on, off)]
    """,
    "batch norm parameters": """
        starts = {"beta": tf.constant_initializer(0.3), "moving_variance": tf.constant_initializer(2)}
        with slim.arg_scope([slim.batch_norm], param_initializers=starts, scale=True,
                            param_regularizers={"gamma": slim.l2_regularizer(0.3)}):
            y = [slim.batch_norm(x2), slim.batch_norm(x4), slim.batch_norm(x3, updates_collections=["own"])]
        facts = len(tf.get_collection("own"))
    """,
    "batch norm debiased": "[slim.batch_norm(x, 0.5, zero_debias_moving_mean=True) for x in (x3, x4)]",
    "batch norm weighted": "slim.batch_norm(x3, 0.5, batch_weights=w1)",
    "batch norm channels first": "[slim.batch_norm(x, 0.5, data_format='NCHW') for x in (x3,)]",
    "layer_norm": """
        y = [slim.layer_norm(x4), slim.layer_norm(d3, begin_norm_axis=-1, center=False)]
        y.append(slim.layer_norm(x3, begin_params_axis=1, activation_fn=tf.nn.relu))
    """,
    "instance_norm": "[slim.instance_norm(x4), slim.instance_norm(x3, scale=False, data_format='NCHW')]",
    "group_norm": """
        y = [slim.group_norm(x4, 2, mean_close_to_zero=True), slim.group_norm(x5, 2, 1, (2, -1), epsilon=0.1)]
        y = [tf.reshape(part, [-1]) for part in y]
    """,
    "repeat and stack": """
        y = slim.repeat(slim.repeat(x4, 2, slim.conv2d, 2, 3), 2, slim.separable_conv2d, 2, 1, scope="r")
        y = slim.stack(y, slim.conv2d_transpose, [(2, 1), (1, 2)])
        y = slim.stack(slim.flatten(y), functools.partial(slim.fully_connected, activation_fn=None), [3, 2])
    """,
    "arg_scope": """
        @slim.add_arg_scope
        def block(x, depth=2):
            return slim.fully_connected(x, depth)
        with slim.arg_scope([slim.fully_connected], activation_fn=tf.tanh, trainable=False) as outer:
            with slim.arg_scope([slim.fully_connected], trainable=True), slim.arg_scope([block], depth=3):
                y = [block(x2), block(x2, depth=4)]
                facts = slim.current_arg_scope()[slim.arg_scope_func_key(block)]
                with slim.arg_scope(outer):
                    y.append(block(x2))
        y.append(block(x2))
        facts = [facts, slim.has_arg_scope(block), slim.has_arg_scope(tf.tanh)]
    """,
    "end points": """
        with tf.name_scope("tower"), tf.variable_scope("net") as scope:
            key = scope.original_name_scope + "_end_points"
            layers = [slim.conv2d, slim.max_pool2d, slim.flatten, slim.dropout, slim.batch_norm]
            with slim.arg_scope(layers, outputs_collections=key):
                y = slim.max_pool2d(
                    slim.max_pool2d(slim.conv2d(x4, 2, 1, normalizer_fn=slim.batch_norm), 2), 1
                )
                y = slim.dropout(slim.flatten(y, scope="flat"), is_training=False)
            slim.utils.append_tensor_alias(slim.utils.collect_named_outputs(key, "twice/", y * 2), "double")
            points = slim.utils.convert_collection_to_dict(key, clear_collection=True)
        facts = [list(points), slim.utils.get_tensor_aliases(y), len(tf.get_collection(key))]
        y = list(points.values())
    """,
    "shape helpers": """
        y = x4
        facts = [slim.utils.last_dimension(x4.shape, 4)]
        facts += [slim.utils.channel_dimension(x4.shape, "channels_first"), slim.utils.two_element_tuple(3)]
    """,
}
