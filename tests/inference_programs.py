"""Programs that evaluate checkpoints, look tensors up by name, export a model, or load one."""

from textwrap import dedent

START = """\
import os
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
data = rng.randn(8, 3).astype(np.float32)


def start(shape, **_):
    return np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)

"""

NAMES = """
    def block(x, name):
        with tf.name_scope("block"):
            hidden = tf.nn.tanh(x * 2, name="hidden")
            return tf.add(hidden, 1.0, name=name)

    def build():
        x = tf.placeholder(tf.float32, [None, 3], name="x")
        scale = tf.placeholder(tf.float32, [])
        features = block(block(x, "first"), "second")
        logits = tf.layers.dense(features * scale, 2, kernel_initializer=start, name="head")
        with tf.name_scope("output"):
            scores = tf.nn.softmax(logits, name="scores")
        loss = tf.reduce_mean(logits ** 2)
        train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, name="train")

    def report(sess):
        graph = sess.graph
        x = graph.get_operation_by_name("x").outputs[0]
        scores = graph.get_tensor_by_name("output/scores:0")
        print("RESULT", sess.run(scores, {x: data, "Placeholder:0": 1.0})[0])

    build()
    saver = tf.train.Saver()
    graph = tf.get_default_graph()
    hidden = graph.get_tensor_by_name("block_1/hidden:0")
    picked = graph.get_tensor_by_name("block/%s:0" % os.environ.get("OUTPUT", "first"))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(2):
            _, loss = sess.run(["train", "Mean:0"], {"x:0": data, "Placeholder:0": 0.5})
        print("RESULT", loss, sess.run("head/BiasAdd:0", {"x:0": data, "Placeholder:0": 2.0})[0])
        print("RESULT", sess.run(hidden, {"x:0": data})[0], sess.run(picked, {"x:0": data})[0])
        print("RESULT", sess.run(graph.get_tensor_by_name("head/kernel:0"))[0])
        report(sess)

        writer = tf.summary.FileWriter("logs", sess.graph_def)
        writer.add_graph(sess.graph)
        tf.train.write_graph(sess.graph, "logs", "graph.pbtxt")
        tf.train.write_graph(graph.as_graph_def(), "logs", "graph.pb", as_text=False)
        saver.export_meta_graph("logs/model.meta")
        print("RESULT", saver.as_saver_def().max_to_keep, "MatMul" in open("logs/graph.pbtxt").read())
        print("RESULT", any(op.name == "block_1/second" for op in graph.get_operations()))
        print("RESULT", sorted(name for name in os.listdir("logs") if "events" not in name))
"""

EVALUATION = """
    slim = tf.contrib.slim

    def model():
        dataset = tf.data.Dataset.from_tensor_slices((data, np.arange(8) % 2)).batch(2)
        x, labels = dataset.make_one_shot_iterator().get_next()
        return slim.fully_connected(x, 2, None, weights_initializer=start), labels

    def train():
        logits, labels = model()
        loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        step = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.5))
        slim.learning.train(step, "model", number_of_steps=3)

    def evaluate_once():
        logits, labels = model()
        values, updates = slim.metrics.aggregate_metric_map({
            "accuracy": slim.metrics.streaming_accuracy(tf.argmax(logits, 1), labels),
            "mean": slim.metrics.streaming_mean(logits),
        })
        for name, value in values.items():
            op = tf.summary.scalar("eval/%s" % name, value, collections=[])
            op = tf.Print(op, [value], name)
            tf.add_to_collection(tf.GraphKeys.SUMMARIES, op)
        slim.get_or_create_global_step()
        return slim.evaluation.evaluate_once(
            master="",
            checkpoint_path=tf.train.latest_checkpoint("model"),
            logdir="once",
            num_evals=3.0,  # as math.ceil gave it
            eval_op=list(updates.values()),
            final_op=values,
            variables_to_restore=slim.get_variables_to_restore())

    def evaluate_as_they_come():
        logits, _ = model()
        scale = tf.placeholder(tf.float32, [])
        mean, update = tf.metrics.mean(logits * scale)
        tf.summary.scalar("mean", mean)
        for factor in [1.0, 3.0]:
            result = slim.evaluation.evaluation_loop(
                "", "model", "loop", 100, eval_op=update, eval_op_feed_dict={scale: factor}, final_op=mean,
                eval_interval_secs=0, max_number_of_evaluations=1)
            print("RESULT", result)

    def evaluate_with_hooks():
        logits, _ = model()
        mean, update = tf.metrics.mean(logits)
        summary = tf.summary.scalar("own", mean)
        hooks = [tf.contrib.training.StopAfterNEvalsHook(2),
                 tf.contrib.training.SummaryAtEndHook("hooks", summary_op=summary)]
        for path in tf.contrib.training.checkpoints_iterator("model", timeout=0):
            tf.contrib.training.evaluate_once(path, eval_ops=update, hooks=hooks)

    with tf.Graph().as_default():
        train()
    with tf.Graph().as_default():
        print("RESULT", *[value for _, value in sorted(evaluate_once().items())])
    with tf.Graph().as_default():
        evaluate_as_they_come()
    with tf.Graph().as_default():
        evaluate_with_hooks()
"""

EXPORT = """
    from tensorflow.contrib.tensorboard.plugins import projector
    from tensorflow.python.saved_model import builder as saved_model_builder
    from tensorflow.python.saved_model import signature_constants
    from tensorflow.python.tools import freeze_graph

    words = tf.placeholder(tf.int32, [None, 2], name="words")
    training = tf.placeholder_with_default(False, [], name="training")
    table = tf.get_variable("embedding/table", [5, 3], initializer=start)
    cell = tf.nn.rnn_cell.LSTMCell(2, initializer=start)
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.nn.embedding_lookup(table, words), dtype=tf.float32)
    hidden = tf.layers.batch_normalization(outputs[:, -1], training=training)
    logits = tf.layers.dense(hidden, 2, kernel_initializer=start)
    with tf.name_scope("output"):
        scores = tf.nn.softmax(logits, name="scores")
        best = tf.argmax(scores, 1, name="best")
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_mean((logits - 1) ** 2))

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(2):
            sess.run(train, {words: [[0, 1], [2, 3], [4, 0]], training: True})
        print("RESULT", sess.run(scores, {words: [[1, 4]]}))
        tf.train.Saver().save(sess, "model/last")

        tf.saved_model.simple_save(sess, "simple", inputs={"text": words}, outputs={"y": scores})

        builder = saved_model_builder.SavedModelBuilder("built")
        words_info = tf.saved_model.utils.build_tensor_info(words)
        signature = tf.saved_model.signature_def_utils.build_signature_def(
            inputs={signature_constants.CLASSIFY_INPUTS: words_info},
            outputs={signature_constants.CLASSIFY_OUTPUT_SCORES: tf.saved_model.build_tensor_info(scores)},
            method_name=signature_constants.CLASSIFY_METHOD_NAME)
        builder.add_meta_graph_and_variables(
            sess, ["serve", "gpu"],
            signature_def_map={
                "classify": signature,
                "all": tf.saved_model.predict_signature_def({"in/put": words}, {"best": best, "echo": words}),
            },
            legacy_init_op=tf.group(tf.tables_initializer()))
        builder.save()

        frozen = tf.graph_util.convert_variables_to_constants(
            sess, sess.graph_def, ["output/best", "dense/BiasAdd"])
        with tf.gfile.GFile("frozen.pb", "wb") as file:
            file.write(frozen.SerializeToString())
        names = os.environ.get("OUTPUTS", "output/scores").split(",")
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph.as_graph_def(), names)
        tf.train.write_graph(frozen, ".", "chosen.pb", as_text=False)

        sess.run(train, {words: [[0, 1], [2, 3]], training: True})
        tf.train.write_graph(sess.graph_def, "model", "graph.pbtxt")
        freeze_graph.freeze_graph(
            "model/graph.pbtxt", "", False, "model/last", "output/scores", "", "", "tool.pb", True, "")
        tf.train.import_meta_graph("model/last.meta").restore(sess, "model/last")
        print("RESULT", sess.run(scores, {words: [[1, 4]]}))

        config = projector.ProjectorConfig()
        config.embeddings.add().tensor_name = table.name
        projector.visualize_embeddings(tf.summary.FileWriter("model"), config)
"""

FROZEN_CONSUMER = """
    words = [[1, 4], [3, 3]]

    def load_graph(path, name):
        graph_def = tf.GraphDef()
        with tf.gfile.GFile(path, "rb") as file:
            graph_def.ParseFromString(file.read())
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(graph_def, name=name)
        return graph

    graph = load_graph("frozen.pb", "prefix")
    x = graph.get_tensor_by_name("prefix/words:0")
    best = graph.get_operation_by_name("prefix/output/best")
    inputs = [op.name for op in graph.get_operations() if op.type == "Placeholder"]
    print("RESULT", x.get_shape()[1], inputs)
    with tf.Session(graph=graph) as sess:
        print("RESULT", *map(np.ravel, sess.run([best.outputs[0], "prefix/dense/BiasAdd:0"], {x: words})))
        feed = {x: words, "prefix/training:0": True}
        print("RESULT", sess.run("prefix/dense/BiasAdd:0", feed).ravel())

    for path in ["chosen.pb", "tool.pb"]:
        other = tf.Session(graph=load_graph(path, ""))
        print("RESULT", other.run("output/scores:0", {"words:0": words}).ravel())
    with tf.Session(graph=graph) as sess:
        logits = graph.get_tensor_by_name("prefix/dense/BiasAdd:0")
        print("RESULT", sess.run(tf.reduce_mean(logits * 2, 0), feed_dict={x: words}))
"""

SAVED_MODEL_CONSUMER = """
    words = [[1, 4], [3, 3]]
    with tf.Session(graph=tf.Graph()) as sess:
        signatures = tf.saved_model.loader.load(sess, ["serve", "gpu"], "built").signature_def
        for key in ("all", "classify"):
            signature = signatures[key]
            feed = {info.name: words for info in signature.inputs.values()}
            results = sess.run({name: info.name for name, info in signature.outputs.items()}, feed)
            print("RESULT", signature.method_name, list(signature.inputs), sorted(results))
            print("RESULT", *[results[name].ravel() for name in sorted(results)])

    with tf.Session(graph=tf.Graph()) as sess:
        tf.saved_model.loader.load(sess, ["serve"], "simple")
        print("RESULT", sess.run("output/scores:0", {"words:0": [[1, 4]]}))
"""

META_GRAPH_CONSUMER = """
    with tf.Session() as sess:
        saver = tf.train.import_meta_graph("model/last.meta")
        saver.restore(sess, "model/last")
        graph = tf.get_default_graph()
        scores = graph.get_operation_by_name("output/scores").outputs[0]
        print("RESULT", scores.eval({graph.get_tensor_by_name("words:0"): [[1, 4]]}))
        frozen = tf.graph_util.convert_variables_to_constants(sess, graph.as_graph_def(), ["output/scores"])

    with tf.Graph().as_default(), tf.Session() as sess:
        ids = tf.placeholder(tf.int32, [None, 2])
        result, = tf.import_graph_def(frozen, {"words:0": ids + 1}, ["output/scores:0"])
        print("RESULT", sess.run(result * 2, {ids: [[0, 3]]}))
"""


def program(*parts):
    return START + "".join(map(dedent, parts))
