"""Snippets that use slim's rarer layers, and contrib's image, nn, framework and metric_learning."""

CONTRIB_CASES = {
    "embeddings": """
        y = [slim.embed_sequence(tags, 6, 3, regularizer=slim.l2_regularizer(0.1), scope="words")]
        y += [slim.embed_sequence(tags, unique=True, scope="words", reuse=True), slim.elu(x2, 2)]
        y += [slim.bow_encoder(tags[:, :2] // 3, 6, 2), slim.bow_encoder(tags, 6, 2, False)]
        y.append(slim.embedding_lookup_unique(x2, spans - 1))
        sparse = slim.dense_to_sparse(tags, 2)
        y += [sparse.indices, sparse.values, sparse.dense_shape]
    """,
    "spatial": """
        y = [slim.pool(x4, 2, "AVG", "SAME", stride=2), slim.pool(x3, [2], "MAX", dilation_rate=2)]
        y += [
            slim.conv2d_in_plane(x4, [3, 2], 2),
            slim.convolution2d_in_plane(x4, 2, biases_initializer=None),
        ]
        y += [slim.spatial_softmax(x4, 0.5), slim.spatial_softmax(x4, data_format="NCHW")]
        y.append(slim.images_to_sequence(x4, "NCHW"))
        y.append(slim.sequence_to_images(y[-1], 6, "channels_first"))
    """,
    "summaries": """
        with tf.name_scope("seen"):
            active, total = tf.nn.relu6(x2 * 5, name="active"), tf.reduce_sum(x2, name="total")
            picture = tf.identity(x4[..., :1], name="picture")
        (
            slim.summarize_activation(active),
            slim.summarize_tensor(total, "sum"),
            slim.summarize_tensors([x2 > 0, active]),
        )
        slim.summaries.add_scalar_summaries([total], "all"), slim.summaries.add_image_summaries([picture])
        (
            slim.summaries.add_zero_fraction_summary(active, "a", "b"),
            slim.summaries.add_zero_fraction_summaries([active]),
        )
        tags = [tf.get_static_value(s.op.inputs[0]) for s in tf.get_collection("summaries")]
        facts = [np.asarray(tag).item().decode() for tag in tags]
        y = [s.op.inputs[1] for s in tf.get_collection("summaries")]
    """,
    "transforms": """
        y = [
            tf.contrib.image.rotate(tf.reshape(x4, [3, 7, 6, 4]), [0.3, -1, 2], "BILINEAR"),
            tf.contrib.image.rotate(x4[0, :, :, 0], share),
        ]
        y.append(tf.contrib.image.translate(any_x4[0], [1.5, -1], "bilinear"))
        moves = tf.contrib.image.translations_to_projective_transforms([[1, 2]])
        turns = tf.contrib.image.angles_to_projective_transforms(0.4, 7, 6)
        y += [
            tf.contrib.image.compose_transforms(moves, turns),
            tf.contrib.image.flat_transforms_to_matrices(turns),
        ]
        y += [
            tf.contrib.image.matrices_to_flat_transforms(y[-1] * 2),
            tf.contrib.image.transform(x4, y[-2], output_shape=[4, 9]),
        ]
        y.append(tf.reshape(tf.contrib.image.dense_image_warp(x4, x4[..., :2] * 2), [-1, 4]))
    """,
    "metric learning": """
        points, labels = tf.concat([x2, t2], 0), tf.concat([classes % 3, classes % 2], 0)
        y = [
            metric_loss_ops.triplet_semihard_loss(labels, points, 2.0),
            metric_loss_ops.pairwise_distance(x2),
        ]
        y.append(tf.contrib.losses.metric_learning.lifted_struct_loss(labels, points, 0.5))
        y.append(tf.contrib.losses.metric_learning.contrastive_loss(classes % 2, x2, t2, 4.0))
        y.append(tf.contrib.losses.metric_learning.npairs_loss(classes % 3, x2, t2, 0.1))
    """,
    "small functions": """
        y = [tf.contrib.nn.alpha_dropout(x2, share, [1, 6], 3), tf.contrib.nn.nth_element(x2, 1, True)]
        y.append(tf.contrib.nn.deprecated_flipped_sigmoid_cross_entropy_with_logits(x2, t2))
        y.append(tf.contrib.nn.deprecated_flipped_sparse_softmax_cross_entropy_with_logits(x2, classes))
        y += [tf.contrib.framework.reduce_sum_n([x2, w1]), slim.scale_gradient(x2, -0.5)]
        y.append(tf.contrib.framework.smart_cond(off, lambda: x2, lambda: t2))
        y.append(slim.utils.smart_cond(tf.constant(True), lambda: x2, lambda: slim.linear(x2, 6)))
        y.append(slim.utils.static_cond(False, lambda: x2, lambda: slim.linear(x2, 6)))
        facts = [slim.utils.constant_value(on), tf.contrib.framework.smart_constant_value(True)]
        facts += [
            slim.utils.n_positive_integers(2, 3),
            slim.utils.get_variable_collections({"a": ["b"]}, "a"),
        ]
    """,
}
