# coding: utf-8

# In[1]:

import numpy as np
import tensorflow as tf

np.random.seed(7)
trX = np.random.randn(30, 4).astype("float32")
trY = (trX[:, :1] + trX[:, 1:2] ** 2 > 1).astype("float32")


# In[2]:

X = tf.placeholder("float")
Y = tf.placeholder("float")
w_h = tf.Variable(np.random.randn(4, 5).astype("float32"))
w_o = tf.Variable(np.random.randn(5, 1).astype("float32"))
mask = tf.Variable(tf.ones_like(w_h.initialized_value()), trainable=False)
rate = tf.Variable(0.8, trainable=False)
seen = tf.Variable(0, trainable=False)

logit = tf.matmul(tf.sigmoid(tf.matmul(X, w_h * mask)), w_o)
cost = tf.reduce_mean(tf.nn.weighted_cross_entropy_with_logits(targets=Y, logits=logit, pos_weight=2.))
optimizer = tf.train.GradientDescentOptimizer(rate)
train = optimizer.minimize(cost)
everything = {X: trX, Y: trY}


# In[3]:

sess = tf.Session()
sess.run(tf.global_variables_initializer())
best, best_weights = np.inf, None
for epoch in range(5):
    sess.run(tf.assign(rate, 0.8 * 0.9 ** epoch))
    for start, end in zip(range(0, 30, 10), range(10, 31, 10)):
        sess.run(train, feed_dict={X: trX[start:end], Y: trY[start:end]})
        sess.run(seen.assign_add(end - start))
    now = sess.run(cost, everything)
    print("RESULT", epoch, now, sess.run(tf.reduce_mean(tf.round(tf.sigmoid(logit))), feed_dict={X: trX}))
    if epoch < 3 and now < best:
        best, best_weights = now, sess.run(tf.trainable_variables())


# In[4]:

# Go back to the early weights, and prune the small ones.
for variable, value in zip(tf.trainable_variables(), best_weights):
    variable.load(value, sess)
print("RESULT back at", sess.run(cost, everything), "after", seen.eval(sess))
threshold = np.median(np.abs(w_h.eval(session=sess)))
sess.run(mask.assign(tf.cast(tf.abs(w_h) > threshold, tf.float32)))
print("RESULT kept", sess.run(tf.count_nonzero(mask)), "cost", sess.run(cost * 100, everything))


# In[5]:

for _ in range(3):
    sess.run(optimizer.minimize(cost, var_list=[w_o]), everything)
with sess.as_default():
    print("RESULT tuned", cost.eval(everything), tf.norm(w_o).eval())
    print("RESULT saliency", *sess.run(tf.gradients(logit, X), {X: trX[:1]})[0][0])
