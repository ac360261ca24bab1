"""The cases of test_updates, and the model they train. TF 1.15 and TF 2 both import this."""

import numpy as np
import tensorflow as tf

STEPS = 8

# Their rate decays with the global step.
OPTIMIZERS = {
    "gradient_descent": ("train.GradientDescentOptimizer", {}),
    "momentum": ("train.MomentumOptimizer", {"momentum": 0.8}),
    "nesterov": ("train.MomentumOptimizer", {"momentum": 0.8, "use_nesterov": True, "name": "Mine"}),
    "adam": ("train.AdamOptimizer", {}),
    "adam_tuned": ("train.AdamOptimizer", {"beta1": 0.5, "beta2": 0.9, "epsilon": 0.01}),
    "rmsprop": ("train.RMSPropOptimizer", {}),
    "rmsprop_momentum": ("train.RMSPropOptimizer", {"decay": 0.8, "momentum": 0.5, "epsilon": 0.1}),
    "rmsprop_centered": ("train.RMSPropOptimizer", {"momentum": 0.5, "epsilon": 0.1, "centered": True}),
    "adagrad": ("train.AdagradOptimizer", {"initial_accumulator_value": 0.3}),
    "adagrad_da": ("train.AdagradDAOptimizer", {"l2_regularization_strength": 0.1}),
    "adagrad_da_l1": ("train.AdagradDAOptimizer", {"l1_regularization_strength": 0.01}),
    "adadelta": ("train.AdadeltaOptimizer", {"rho": 0.7, "epsilon": 0.01}),
    "ftrl": ("train.FtrlOptimizer", {"l1_regularization_strength": 0.01, "l2_regularization_strength": 0.2}),
    "ftrl_shrinkage": (
        "train.FtrlOptimizer",
        {"learning_rate_power": -0.3, "l2_shrinkage_regularization_strength": 0.1, "accum_name": "Squares"},
    ),
    "proximal": (
        "train.ProximalGradientDescentOptimizer",
        {"l1_regularization_strength": 0.05, "l2_regularization_strength": 0.2},
    ),
    "proximal_adagrad": (
        "train.ProximalAdagradOptimizer",
        {"l1_regularization_strength": 0.05, "l2_regularization_strength": 0.2},
    ),
    "adamw": ("contrib.opt.AdamWOptimizer", {"weight_decay": 0.05}),
    "momentumw": ("contrib.opt.MomentumWOptimizer", {"weight_decay": 0.05, "momentum": 0.7}),
    "lazy_adam": ("contrib.opt.LazyAdamOptimizer", {}),
    "nadam": ("contrib.opt.NadamOptimizer", {}),
    "adamax": ("contrib.opt.AdaMaxOptimizer", {"beta2": 0.8, "epsilon": 0.01}),
    "lars": ("contrib.opt.LARSOptimizer", {"weight_decay": 0.1, "eeta": 0.3, "skip_list": ["tied"]}),
}

CREATE_TRAIN_OP = {
    "defaults": {},
    "no_step": {"global_step": None},
    "clipped": {"clip_gradient_norm": 0.2},
    "multiplied_then_clipped": {
        "clip_gradient_norm": 0.5,
        "gradient_multipliers": {"net/table": 8.0, "net/tied": 3.0, "net/w": 0.1},
    },
}

OPTIMIZE_LOSS = {
    "by_name": {"learning_rate": 0.1, "optimizer": "Momentum"},
    "clipped": {
        "learning_rate": 0.05,
        "optimizer": "Adam",
        "clip_gradients": 0.3,
        "gradient_multipliers": {"net/table:0": 4.0},
        "learning_rate_decay_fn": lambda rate, step: rate / tf.cast(step + 1, tf.float32),
    },
    "step_kept": {"learning_rate": 0.1, "optimizer": "Adagrad", "increment_global_step": False, "name": "o"},
}

AVERAGES = {
    "plain": {"decay": 0.8},
    "num_updates": {"decay": 0.4, "num_updates": True},
    "zero_debias": {"decay": 0.8, "zero_debias": True, "name": "Smooth"},
}

# The TF1 function, and its arguments other than the step, as source text.
SCHEDULES = [
    ("exponential_decay", "learning_rate=0.5; decay_steps=5; decay_rate=0.9; name=None"),
    ("exponential_decay", "learning_rate=0.5; decay_steps=5.5; decay_rate=0.5; staircase=True"),
    ("exponential_decay", "learning_rate=np.float64(0.5); decay_steps=np.int64(7); decay_rate=0.5"),
    ("natural_exp_decay", "learning_rate=0.15; decay_steps=10; decay_rate=0.7"),
    ("natural_exp_decay", "learning_rate=0.15; decay_steps=10; decay_rate=0.2 + 0.1; staircase=True"),
    ("inverse_time_decay", "learning_rate=0.6; decay_steps=6; decay_rate=1"),
    ("inverse_time_decay", "learning_rate=tf.constant(0.6); decay_steps=6; decay_rate=0.5; staircase=True"),
    ("polynomial_decay", "learning_rate=0.3; decay_steps=20"),
    ("polynomial_decay", "learning_rate=0.3; decay_steps=9; end_learning_rate=0.03; power=2; cycle=True"),
    ("piecewise_constant", "boundaries=[7, 16]; values=[0.1, 0.03, 0.005]"),
    ("piecewise_constant_decay", "boundaries=(7,); values=(0.1, 0.03)"),
    ("cosine_decay", "learning_rate=0.05; decay_steps=30; alpha=0.1"),
    ("cosine_decay_restarts", "learning_rate=0.05; first_decay_steps=5; alpha=0.1"),
    ("cosine_decay_restarts", "learning_rate=0.05; first_decay_steps=6; t_mul=1.0; m_mul=0.5; alpha=0.1"),
    ("linear_cosine_decay", "learning_rate=0.1; decay_steps=30"),
    ("linear_cosine_decay", "learning_rate=0.1; decay_steps=30; num_periods=2; alpha=0.1; beta=0.02"),
    ("noisy_linear_cosine_decay", "learning_rate=0.1; decay_steps=30; initial_variance=0.0; alpha=0.1"),
]
SCHEDULE_STEPS = 40


def schedule_arguments(name, text):
    arguments = dict(argument.split("=") for argument in text.split("; "))
    arguments["x" if name.startswith("piecewise") else "global_step"] = "step"
    return arguments


def batches():
    """Row numbers, with repeats, that leave out some rows each time."""
    return np.random.RandomState(1).randint(7, size=(STEPS, 5)).astype(np.int32)


def create_weights(get_variable):
    random = np.random.RandomState(0)
    shapes = {"table": (7, 3), "tied": (7, 3), "w": (3, 2), "unused": (2,)}
    return [
        get_variable(name, initializer=random.randn(*shape).astype(np.float32))
        for name, shape in shapes.items()
    ]


def compute_loss(weights, rows):
    """`table` gets a sparse gradient, `tied` a sparse plus a dense one, `unused` none."""
    # Not tanh: the two versions approximate it differently, which would hide the optimizers' own error.
    table, tied, w, _ = weights
    hidden = tf.gather(table, rows) + tf.gather(table, rows[:2])[0] + tf.gather(tied, rows)
    return tf.reduce_mean(tf.square(tf.matmul(tf.nn.softsign(hidden), w) - 0.5)) + 0.01 * tf.nn.l2_loss(tied)


def decaying_rate(step):
    return 0.2 / (1.0 + 0.3 * tf.cast(step, tf.float32))


def optimizer_arguments(case, step):
    path, arguments = OPTIMIZERS[case]
    return dict(arguments, learning_rate=decaying_rate(step), **{"global_step": step} if "DA" in path else {})
