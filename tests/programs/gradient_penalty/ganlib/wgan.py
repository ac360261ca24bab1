from __future__ import division

from .ops import *


class WGAN_GP(object):
    def __init__(self, sess, batch_size=8, z_dim=3, lambd=2.):
        self.sess = sess
        self.batch_size = batch_size
        self.z_dim = z_dim
        self.lambd = lambd
        self.g_bn0 = batch_norm(name='g_bn0')
        self.build_model()

    def discriminator(self, image, reuse=False):
        with tf.variable_scope("discriminator") as scope:
            if reuse:
                scope.reuse_variables()
            h0 = tf.nn.softplus(conv2d(image, 3, name='d_h0_conv'))
            h0 = tf.reshape(h0, [self.batch_size, -1])
            return linear(concat([h0, tf.square(h0)], 1), 1, 'd_h1_lin')

    def generator(self, z, train=True, reuse=False):
        with tf.variable_scope("generator", reuse=reuse):
            h0, self.h0_w = linear(z, 2 * 2 * 4, 'g_h0_lin', with_w=True)
            h0 = lrelu(self.g_bn0(tf.reshape(h0, [-1, 2, 2, 4]), train=train))
            return tf.nn.tanh(deconv2d(h0, [self.batch_size, 4, 4, 1], name='g_h1'))

    def build_model(self):
        self.inputs = tf.placeholder(tf.float32, [self.batch_size] + [4, 4, 1], name='real_images')
        self.z = tf.placeholder(tf.float32, [self.batch_size, self.z_dim], name='z')
        self.alpha = tf.placeholder(tf.float32, [self.batch_size, 1, 1, 1])

        G = self.generator(self.z)
        D_real = self.discriminator(self.inputs)
        D_fake = self.discriminator(G, reuse=True)
        self.d_loss = tf.reduce_mean(D_fake) - tf.reduce_mean(D_real)
        self.g_loss = -tf.reduce_mean(D_fake)

        """ Gradient Penalty """
        interpolates = self.inputs + self.alpha * (G - self.inputs)
        gradients = tf.gradients(self.discriminator(interpolates, reuse=True), [interpolates])[0]
        slopes = tf.sqrt(tf.reduce_sum(tf.square(gradients), reduction_indices=[1, 2, 3]))
        self.penalty = tf.reduce_mean((slopes - 1.) ** 2)
        self.d_loss += self.lambd * self.penalty

        self.sampler = self.generator(self.z, train=False, reuse=True)
        t_vars = tf.trainable_variables()
        self.d_vars = [var for var in t_vars if 'd_' in var.name]
        self.g_vars = [var for var in t_vars if 'g_' in var.name]

    def train(self, config):
        # The gradients do not need the loss itself, so without this TF1 may compute it after the update.
        with tf.control_dependencies([self.d_loss]):
            d_optim = tf.train.AdamOptimizer(config.learning_rate, beta1=config.beta1, epsilon=1e-4) \
                      .minimize(self.d_loss, var_list=self.d_vars)
        g_optim = tf.train.AdamOptimizer(config.learning_rate, beta1=config.beta1, epsilon=1e-4) \
                  .minimize(self.g_loss, var_list=self.g_vars)
        try:
            tf.global_variables_initializer().run()
        except:
            tf.initialize_all_variables().run()

        for idx in range(config.steps):
            images = np.tanh(np.random.randn(self.batch_size, 4, 1, 1) + np.zeros((4, 1)))
            batch_z = np.random.uniform(-1, 1, [self.batch_size, self.z_dim])
            alpha = np.random.rand(self.batch_size, 1, 1, 1)
            _, errD, gp = self.sess.run([d_optim, self.d_loss, self.penalty],
                                        feed_dict={self.inputs: images, self.z: batch_z, self.alpha: alpha})
            self.sess.run(g_optim, feed_dict={self.z: batch_z})
            errG = self.g_loss.eval({self.z: batch_z})
            print("RESULT [%2d] d_loss: %.6f gp: %.6f g_loss: %.6f" % (idx, errD, gp, errG))
        print("RESULT sample", *self.sess.run(self.sampler, feed_dict={self.z: batch_z})[0, 0, :, 0])
