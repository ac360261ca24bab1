import numpy as np
import tensorflow as tf

np.random.seed(0)


def xavier_init(fan_in, fan_out, constant=1):
    """ Xavier initialization of network weights"""
    high = constant*np.sqrt(6.0/(fan_in + fan_out))
    print("RESULT drawing", fan_in, "x", fan_out)
    return np.random.uniform(-high, high, (fan_in, fan_out)).astype(np.float32)


class VariationalAutoencoder(object):
    def __init__(self, architecture, transfer_fct=tf.nn.softplus, optimizer=tf.train.AdamOptimizer(0.02)):
        self.architecture = architecture
        self.transfer_fct = transfer_fct
        self.x = tf.placeholder(tf.float32, [None, architecture["n_input"]])
        self.eps = tf.placeholder(tf.float32, [None, architecture["n_z"]])
        self._create_network()
        self._create_loss_optimizer(optimizer)

        init = tf.global_variables_initializer()
        self.sess = tf.InteractiveSession()
        self.sess.run(init)

    def _initialize_weights(self, n_hidden, n_input, n_z):
        all_weights = dict()
        all_weights['recog'] = {
            'h1': tf.Variable(xavier_init(n_input, n_hidden)),
            'mean': tf.Variable(xavier_init(n_hidden, n_z)),
            'log_sigma': tf.Variable(xavier_init(n_hidden, n_z, 0.2))}
        all_weights['gener'] = {
            'h1': tf.Variable(xavier_init(n_z, n_hidden)),
            'out': tf.Variable(xavier_init(n_hidden, n_input)),
            'b': tf.Variable(tf.zeros([n_input], dtype=tf.float32))}
        return all_weights

    def _create_network(self):
        self.weights = self._initialize_weights(**self.architecture)
        recog, gener = self.weights['recog'], self.weights['gener']
        layer = self.transfer_fct(tf.matmul(self.x, recog['h1']))
        self.z_mean, self.z_log_sigma_sq = [tf.matmul(layer, recog[k]) for k in ('mean', 'log_sigma')]
        # z = mu + sigma*epsilon
        self.z = tf.add(self.z_mean, tf.multiply(tf.sqrt(tf.exp(self.z_log_sigma_sq)), self.eps))
        layer = self.transfer_fct(tf.matmul(self.z, gener['h1']))
        self.x_reconstr_mean = tf.nn.sigmoid(tf.matmul(layer, gener['out']) + gener['b'])

    def _create_loss_optimizer(self, optimizer):
        reconstr_loss = \
            -tf.reduce_sum(self.x * tf.log(1e-10 + self.x_reconstr_mean)
                           + (1-self.x) * tf.log(1e-10 + 1 - self.x_reconstr_mean), 1)
        latent_loss = -0.5 * tf.reduce_sum(1 + self.z_log_sigma_sq - tf.square(self.z_mean)
                                           - tf.exp(self.z_log_sigma_sq), 1)
        self.cost = tf.reduce_mean(reconstr_loss + latent_loss)   # average over batch
        self.optimizer = optimizer.minimize(self.cost)

    def _noise(self, X):
        return np.random.randn(len(X), self.architecture["n_z"])

    def partial_fit(self, X):
        opt, cost = self.sess.run((self.optimizer, self.cost), feed_dict={self.x: X, self.eps: self._noise(X)})
        return cost

    def transform(self, X):
        return self.sess.run(self.z_mean, feed_dict={self.x: X})

    def generate(self, z_mu):
        """ Decodes a point of the latent space, skipping the encoder."""
        return self.sess.run(self.x_reconstr_mean, feed_dict={self.z: z_mu})

    def getWeights(self):
        return self.sess.run(self.weights['gener'])


def train(architecture, data, batch_size=16, training_epochs=6):
    vae = VariationalAutoencoder(architecture)
    for epoch in range(training_epochs):
        np.random.shuffle(data)
        costs = [vae.partial_fit(batch) for batch in np.split(data, len(data) // batch_size)]
        print("RESULT Epoch:", '%04d' % (epoch+1), "cost=", "{:.6f}".format(np.mean(costs)))
    return vae


patterns = np.random.rand(3, 8) > .5
data = (patterns[np.random.randint(3, size=64)] ^ (np.random.rand(64, 8) > .9)).astype(float)
vae = train(dict(n_hidden=6, n_input=8, n_z=2), data)
print("RESULT code", *vae.transform(data[:1])[0])
print("RESULT sample", *vae.generate([[1., -1.]])[0])
print("RESULT bias", *vae.getWeights()['b'])
