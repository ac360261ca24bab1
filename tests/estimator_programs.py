"""Short Estimator programs, each about one rule of the rewrite."""

# ruff: noqa: E501

from textwrap import dedent

START = """\
import functools
import numpy as np
import tensorflow as tf

Keys = tf.estimator.ModeKeys
Spec = tf.estimator.EstimatorSpec
rng = np.random.RandomState(0)
X, Y = rng.randn(12, 3).astype("f"), rng.randn(12, 1).astype("f")


def start(shape, dtype=None, partition_info=None):
    return np.cos(np.arange(np.prod(shape), dtype="f") + shape[0]).reshape(shape) / 2


def dense(x, units, **settings):
    return tf.layers.dense(x, units, kernel_initializer=start, **settings)


def batches():
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)


def report(estimator, input_fn=batches, **settings):
    estimator.train(input_fn, **settings)
    scores = estimator.evaluate(input_fn, steps=3)
    print("RESULT", *["%s %.6f" % item for item in sorted(scores.items())])
    names = sorted(estimator.get_variable_names())
    print("RESULT", *["%s %.5f" % (name, estimator.get_variable_value(name).sum()) for name in names])


"""

PROGRAMS = {
    "helper_trains_in_every_mode": """
        def finish(mode, output, labels):
            loss = tf.losses.mean_squared_error(labels, output)
            seen = tf.get_variable("seen", initializer=0.0, trainable=False)
            never = tf.assign_add(seen, 100.0)
            average = tf.train.ExponentialMovingAverage(0.5)
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS) + [tf.assign_add(seen, 1.0)]):
                step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss, tf.train.get_global_step())
            with tf.control_dependencies([step]):
                train_op = average.apply(tf.trainable_variables())
            metrics = {"seen": tf.metrics.mean(seen + 0), "average": tf.metrics.mean(average.average(tf.trainable_variables()[0]))}
            return Spec(mode, loss=loss, train_op=train_op, eval_metric_ops=metrics)

        def model_fn(features, labels, mode):
            hidden = tf.layers.batch_normalization(dense(features, 2, use_bias=False), momentum=0.5, training=mode == "train")
            return finish(mode, dense(hidden, 1), labels)

        report(tf.estimator.Estimator(model_fn), steps=3)
        """,
    "scope_around_everything": """
        def model_fn(features, labels, mode):
            with tf.variable_scope("net", initializer=start) as scope:
                hidden = tf.layers.dense(features, 2)
                if mode in (Keys.TRAIN,):
                    hidden *= 2
                with tf.name_scope("head"):
                    output = tf.layers.dense(hidden, 1)
                    if mode == Keys.PREDICT: return Spec(mode, predictions=output)
                    extra = tf.Variable(0.5)
                loss = tf.reduce_mean((extra * output + tf.layers.dense(hidden, 1) - labels) ** 2)
                if not mode == Keys.TRAIN:
                    return Spec(mode, loss=loss)
                return Spec(mode, loss=loss, train_op=tf.train.AdamOptimizer(0.1).minimize(
                    loss, tf.train.get_global_step(), scope.trainable_variables()[1:]))

        estimator = tf.estimator.Estimator(model_fn)
        report(estimator)
        print("RESULT", *[row[0] for row in estimator.predict(batches)])
        """,
    "settings_choose_the_path": """
        def model_fn(features, labels, mode, params):
            if params["deep"]:
                skip = features
                features = dense(features, 3, activation=tf.tanh)
            output = dense(features, 1)
            noise = np.float32(rng.rand())
            print("RESULT building", mode, noise)
            if mode == Keys.PREDICT:
                spec = Spec(mode, predictions=output)
            elif params["deep"] and mode == Keys.EVAL:
                spec = Spec(mode, loss=tf.reduce_mean(skip * output))
            else:
                loss = tf.reduce_mean(tf.abs(output - labels + noise))
                if params["deep"]:
                    train_op = tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_global_step())
                else:
                    optimizer = tf.train.GradientDescentOptimizer(0.1)
                    pairs = [(tf.clip_by_norm(g, 0.1), v) for g, v in optimizer.compute_gradients(loss)]
                    train_op = optimizer.apply_gradients(pairs, tf.train.get_global_step())
                spec = Spec(mode, loss=loss, train_op=train_op)
            return spec

        for deep in (True, False):
            report(tf.estimator.Estimator(model_fn, params={"deep": deep}))
        """,
    "model_function_wraps_another": """
        def base(features, labels, mode, width):
            loss = tf.losses.huber_loss(labels, dense(dense(features, width), 1))
            ops = [tf.train.RMSPropOptimizer(0.1).minimize(loss, tf.train.get_global_step())]
            return Spec(mode, loss=loss, train_op=tf.group(*ops))

        def with_metric(model):
            def wrapped(features, labels, mode):
                spec = model(features, labels, mode)
                return spec._replace(eval_metric_ops={"label": tf.metrics.mean(labels)})
            return wrapped

        report(tf.estimator.Estimator(with_metric(functools.partial(base, width=2))))
        estimators = [tf.estimator.Estimator(functools.partial(base, width=width)) for width in (1, 3)]
        report(estimators[0])
        """,
    "modes_in_a_table": """
        class Net(object):
            def __init__(self, rate):
                self.rate = rate

            def train_spec(self, labels):
                loss = self.loss(labels)
                self.train_op = tf.contrib.layers.optimize_loss(loss, tf.train.get_global_step(), self.rate, "SGD", clip_gradients=1.0)
                return Spec(Keys.TRAIN, loss=loss, train_op=self.train_op)

            def eval_spec(self, labels):
                return Spec(Keys.EVAL, loss=self.loss(labels))

            def loss(self, labels):
                return tf.nn.l2_loss(self.output - labels)

            def model_fn(self, features, labels, mode):
                self.output = dense(features, 1)
                return {Keys.TRAIN: self.train_spec, Keys.EVAL: self.eval_spec}[mode](labels)

        class Slow(Net):
            def model_fn(self, features, labels, mode):
                return super(Slow, self).model_fn(features / 2, labels, mode)

        report(tf.estimator.Estimator(Slow(0.1).model_fn))
        """,
    "gradient_accumulation_under_cond": """
        def model_fn(features, labels, mode):
            loss = tf.losses.mean_squared_error(labels, dense(features, 1))
            adversarial, = tf.gradients(loss, features)
            with tf.variable_scope(tf.get_variable_scope(), reuse=True):
                loss += tf.losses.mean_squared_error(labels, dense(features + 0.1 * tf.stop_gradient(adversarial), 1, name="dense"))
            if mode != Keys.TRAIN:
                return Spec(mode, loss=loss)
            step, weights = tf.train.get_global_step(), tf.trainable_variables()
            sums = [tf.Variable(tf.zeros_like(w), trainable=False) for w in weights]
            added = [total.assign_add(g) for total, g in zip(sums, tf.gradients(loss, weights))]
            optimizer = tf.train.GradientDescentOptimizer(0.1)

            def apply_and_clear():
                with tf.control_dependencies([optimizer.apply_gradients(zip(added, weights))]):
                    return tf.group(*[total.assign(tf.zeros_like(total)) for total in sums])

            with tf.control_dependencies(added):
                update = tf.cond(tf.equal(step % 2, 1), apply_and_clear, tf.no_op)
            with tf.control_dependencies([update]):
                return Spec(mode, loss=loss, train_op=tf.assign_add(step, 1))

        report(tf.estimator.Estimator(model_fn))
        """,
    "hooks_run_ops_between_steps": """
        class Decay(tf.train.SessionRunHook):
            def begin(self):
                self.rate = tf.get_collection("rate")[0]
                self.new_rate = tf.placeholder(tf.float32, [])
                self.set_rate = tf.assign(self.rate, self.new_rate)
                self.norm = tf.global_norm(tf.trainable_variables())
                self.shrink = tf.group(*[v.assign(v * 0.9) for v in tf.trainable_variables()])

            def before_run(self, run_context):
                return tf.train.SessionRunArgs({"loss": "cost:0"})

            def after_run(self, run_context, run_values):
                session = run_context.session
                session.run(self.set_rate, feed_dict={self.new_rate: session.run(self.rate) / 2})
                session.run(self.shrink)
                print("RESULT", run_values.results["loss"], session.run(self.norm))

        def model_fn(features, labels, mode):
            table = tf.get_variable("table", [3], initializer=tf.zeros_initializer())
            fill = table.assign([1.0, 2.0, 3.0])
            rate = tf.Variable(0.1, trainable=False, name="rate")
            tf.add_to_collection("rate", rate)
            loss = tf.losses.mean_squared_error(labels, dense(features * table, 1))
            tf.identity(loss, name="cost")
            train_op = tf.train.GradientDescentOptimizer(rate).minimize(loss, tf.train.get_global_step())
            scaffold = tf.train.Scaffold(init_fn=lambda _, session: session.run(fill))
            return Spec(mode, loss=loss, train_op=train_op, scaffold=scaffold)

        report(tf.estimator.Estimator(model_fn), hooks=[Decay()])
        """,
    "inputs_that_are_tensors": """
        def model_fn(features, labels, mode):
            loss = tf.losses.mean_squared_error(labels, dense(features["x"], 1))
            return Spec(mode, loss=loss, train_op=tf.train.FtrlOptimizer(0.1).minimize(loss, tf.train.get_global_step()))

        def reshaped():
            iterator = batches().make_one_shot_iterator()
            x, y = iterator.get_next()
            # Centre the batch.
            mean = tf.reduce_mean(x, 0)
            x = x - mean
            return {"x": x}, y

        def read():
            return batches().make_one_shot_iterator().get_next()

        def unpacked():
            x, y = read()
            return {"x": x * np.float32(rng.rand())}, y

        def initialized():
            iterator = batches().make_initializable_iterator()
            tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, iterator.initializer)
            batch = iterator.get_next()
            return {"x": batch[0]}, batch[1]

        estimator = tf.estimator.Estimator(model_fn)
        for input_fn in (reshaped, unpacked, initialized, lambda: ({"x": tf.constant(X)}, tf.constant(Y))):
            report(estimator, input_fn, steps=4)
        """,
    "bare_calls_change_scopes_and_collections": """
        labels = Y[:4]

        def model_fn(features, mode):
            tf.get_variable_scope().set_initializer(start)
            output = tf.layers.dense(features, 1, name="out")
            shift = tf.Variable(0.5, trainable=False)
            tf.add_to_collection(tf.GraphKeys.TRAINABLE_VARIABLES, shift)
            tf.get_collection_ref(tf.GraphKeys.TRAINABLE_VARIABLES).remove(tf.trainable_variables()[1])
            loss = tf.losses.mean_squared_error(labels, output + shift)
            if mode == Keys.EVAL:
                with tf.variable_scope(tf.get_variable_scope()):
                    tf.get_variable_scope().reuse_variables()
                    return Spec(mode, loss=loss + tf.reduce_sum(tf.get_variable("out/kernel")))
            return Spec(mode, loss=loss, train_op=tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step()))

        report(tf.estimator.Estimator(model_fn), lambda: batches().map(lambda x, y: x))
        """,
    "python_op_runs_only_for_summaries": """
        calls = []

        def paint(values):
            calls.append(len(values))
            return values * 2

        def model_fn(features, labels, mode):
            output = dense(features, 1)
            tf.summary.histogram("painted", tf.abs(tf.py_func(paint, [output], tf.float32)))
            loss = tf.losses.mean_squared_error(labels, output)
            return Spec(mode, loss=loss, train_op=tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step()))

        report(tf.estimator.Estimator(model_fn), steps=3)
        print("RESULT", len(calls))
        """,
    "session_reads_what_estimator_trained": """
        def network(x):
            return dense(tf.nn.relu(dense(x, 4)), 1)

        def model_fn(features, labels, mode):
            loss = tf.losses.mean_squared_error(labels, network(features))
            rate = tf.train.piecewise_constant(tf.train.get_global_step(), [1], [0.1, 0.01])
            train_op = tf.contrib.slim.learning.create_train_op(loss, tf.train.AdamOptimizer(rate))
            return Spec(mode, loss=loss, train_op=train_op)

        estimator = tf.estimator.Estimator(model_fn)
        report(estimator)
        x = tf.placeholder(tf.float32, [None, 3])
        output = network(x)
        with tf.Session() as sess:
            tf.train.Saver().restore(sess, estimator.latest_checkpoint())
            print("RESULT", sess.run(output, {x: X}).sum())
        """,
    "another_library_computes_the_loss": """
        import operator

        def model_fn(features, labels, mode):
            output = dense(features, 1)
            parts = [tf.losses.mean_squared_error(labels, output), tf.reduce_mean(output ** 2)]
            loss = functools.reduce(operator.add, parts)
            train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
            return Spec(mode, loss=loss, train_op=train_op)

        report(tf.estimator.Estimator(model_fn))
        """,
    "a_head_makes_the_spec": """
        def model_fn(features, labels, mode):
            hidden = tf.layers.batch_normalization(dense(features["x"], 2, use_bias=False), momentum=0.5, training=mode == Keys.TRAIN)
            optimizer = tf.train.AdagradOptimizer(0.1)

            def train_op_fn(loss):
                return optimizer.minimize(loss, global_step=tf.train.get_global_step())

            head = tf.contrib.estimator.multi_class_head(n_classes=3)
            logits = dense(hidden, head.logits_dimension)
            return head.create_estimator_spec(features=features, mode=mode, labels=labels, logits=logits, train_op_fn=train_op_fn)

        estimator = tf.estimator.Estimator(model_fn)
        report(estimator, lambda: tf.data.Dataset.from_tensor_slices(({"x": X}, X.argmax(1))).batch(4))
        first = next(estimator.predict(lambda: tf.data.Dataset.from_tensors({"x": X})))
        print("RESULT", *sorted(first), first["probabilities"][0], first["classes"][0])
        """,
    "heads_are_handed_to_the_model_function": """
        def model_fn(features, labels, mode, params):
            return params["head"].create_estimator_spec(
                features, mode, dense(features["x"], 1), labels,  # the head owns the loss
                optimizer=tf.train.MomentumOptimizer(0.05, 0.5))

        def weighted():
            return tf.data.Dataset.from_tensor_slices(({"x": X, "w": np.abs(X[:, 0])}, (Y > 0).astype("f"))).batch(4)

        binary = tf.contrib.estimator.binary_classification_head("w", loss_reduction=tf.losses.Reduction.SUM)
        report(tf.estimator.Estimator(model_fn, params={"head": binary}), weighted)
        report(tf.estimator.Estimator(model_fn, params={"head": tf.contrib.estimator.regression_head("w")}), weighted)
        """,
}


def program(body: str) -> str:
    return START + dedent(body).lstrip("\n")
