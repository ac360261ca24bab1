"""Matrix factorisation that stops when the loss is small, or else when the ratings run out."""
import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

rng = np.random.RandomState(3)
USERS, ITEMS, RANK = 6, 8, 3
truth = rng.rand(USERS, 2).dot(rng.rand(2, ITEMS)) * 3
users, items = rng.randint(USERS, size=70), rng.randint(ITEMS, size=70)
ratings = {"user": users, "item": items, "rating": truth[users, items].astype("float32")}


class EarlyStoppingHook(tf.train.SessionRunHook):
    def __init__(self, loss, threshold):
        self.loss = loss
        self.threshold = threshold
        self.history = []

    def before_run(self, run_context):
        return tf.train.SessionRunArgs({"loss": self.loss})

    def after_run(self, run_context, run_values):
        self.history.append(run_values.results["loss"])
        if self.history[-1] < self.threshold:
            run_context.request_stop()


def fit(threshold, epochs):
    tf.reset_default_graph()
    dataset = tf.data.Dataset.from_tensor_slices(ratings).repeat(epochs).batch(16).prefetch(1)
    batch = tf.data.make_one_shot_iterator(dataset).get_next()

    w_user = tf.get_variable("embd_user", initializer=rng.rand(USERS, RANK).astype("f") / 4)
    w_item = tf.get_variable("embd_item", initializer=rng.rand(ITEMS, RANK).astype("f") / 4)
    b_item = tf.get_variable("bias_item", shape=[ITEMS], initializer=tf.zeros_initializer)
    infer = tf.reduce_sum(tf.nn.embedding_lookup(w_user, batch["user"]) * tf.gather(w_item, batch["item"]), 1)
    infer += tf.nn.embedding_lookup(b_item, batch["item"])
    cost = tf.reduce_mean(tf.square(infer - batch["rating"]))
    step = tf.train.create_global_step()
    train_op = tf.train.MomentumOptimizer(0.1, 0.5).minimize(cost, step)

    warm_bias = tf.assign(b_item, tf.fill([ITEMS], 0.25))
    scaffold = tf.train.Scaffold(init_fn=lambda scaffold, session: session.run(warm_bias))
    stopper = EarlyStoppingHook(cost, threshold)
    seen = 0
    with tf.train.MonitoredTrainingSession(scaffold=scaffold, hooks=[stopper]) as sess:
        while not sess.should_stop():
            seen += len(sess.run({"op": train_op, "users": batch["user"]})["users"])
    print("RESULT seen", seen, "steps", len(stopper.history), "losses", *stopper.history[::2])


fit(threshold=0.2, epochs=20)
fit(threshold=0.0, epochs=2)
