import tensorflow as tf
import numpy as np

mb_size = 16; X_dim = 4; z_dim = 3; h_dim = 8
rs = np.random.RandomState(2)

def xavier_init(size):
	return tf.constant(rs.randn(*size) / np.sqrt(size[0] / 2.), tf.float32)

X = tf.placeholder(tf.float32, shape=[None, X_dim])

D_W1 = tf.Variable(xavier_init([X_dim, h_dim])); D_b1 = tf.Variable(tf.zeros(shape=[h_dim]))
D_W2 = tf.Variable(xavier_init([h_dim, 1]))
theta_D = [D_W1, D_W2, D_b1]

z = tf.placeholder(tf.float32, shape=[None, z_dim])

G_W1 = tf.Variable(xavier_init([z_dim, h_dim])); G_b1 = tf.Variable(tf.zeros(shape=[h_dim]))
G_W2 = tf.Variable(xavier_init([h_dim, X_dim])); G_b2 = tf.Variable(tf.zeros(shape=[X_dim]))
theta_G = [G_W1, G_W2, G_b1, G_b2]

def sample_z(m, n): return rs.uniform(-1., 1., size=[m, n])

def generator(z):
	G_h1 = tf.nn.relu(tf.matmul(z, G_W1) + G_b1)
	return tf.matmul(G_h1, G_W2) + G_b2

discriminator = lambda x: tf.matmul(tf.tanh(tf.matmul(x, D_W1) + D_b1), D_W2)

G_sample = generator(z)
D_real = discriminator(X); D_fake = discriminator(G_sample)

D_loss = tf.reduce_mean(D_real) - \
	tf.reduce_mean(D_fake)
G_loss = -tf.reduce_mean(D_fake)

D_solver = (tf.train.RMSPropOptimizer(learning_rate=5e-2)
			.minimize(-D_loss, var_list=theta_D))
G_solver = (tf.train.RMSPropOptimizer(learning_rate=5e-2)
			.minimize(G_loss, var_list=theta_G))

clip_D = [p.assign(tf.clip_by_value(p, -0.3, 0.3)) for p in theta_D]  # keeps the critic Lipschitz

sess = tf.Session(); sess.run(tf.global_variables_initializer())

for it in range(12):
	for _ in range(6 if it < 2 else 3):
		X_mb = 1.5 + .5 * rs.randn(mb_size, X_dim)
		_, D_loss_curr = sess.run(
			[D_solver, D_loss],
			feed_dict={X: X_mb, z: sample_z(mb_size, z_dim)}
		); sess.run(clip_D)

	if it % 5 != 4: _, G_loss_curr = sess.run([G_solver, G_loss], feed_dict={z: sample_z(mb_size, z_dim)})
	else: G_loss_curr = sess.run(G_loss, feed_dict={z: sample_z(mb_size, z_dim)})  # let the critic catch up

	if it % 2 == 0: print('RESULT Iter: {} D loss: {:.6} G_loss: {:.6}'.format(it, D_loss_curr, G_loss_curr))

print('RESULT mean', *sess.run(G_sample, feed_dict={z: sample_z(50, z_dim)}).mean(0))
print('RESULT largest', *[abs(p).max() for p in sess.run(theta_D)])
