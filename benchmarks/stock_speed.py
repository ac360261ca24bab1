"""CPU time of a training step with a stock Keras part, over that with the same part of tf2_support.

Run it from the root of the repository, as `python -m benchmarks.stock_speed`.
"""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from transforms.support.adam import Adam
from transforms.support.numpy_steps import numpy_step
from transforms.support.optimizers import GradientDescent, Momentum
from transforms.support.regularizers import l2_regularizer

BATCH, ROUNDS = 32, 9
STEPS_BY_WIDTHS = {(32, 64, 64, 10): 200, (784, 256, 256, 10): 40}
# For each part: tf2_support's optimizer and regularizer, and then Keras's.
PARTS: dict[str, Callable[[], list[tuple[Any, Any]]]] = {
    "SGD": lambda: [(GradientDescent(0.01), None), (keras.optimizers.SGD(0.01), None)],
    "Momentum": lambda: [(Momentum(0.01, 0.9), None), (keras.optimizers.SGD(0.01, 0.9), None)],
    "Adam": lambda: [(Adam(), None), (keras.optimizers.Adam(epsilon=1e-8), None)],
    "L2": lambda: [
        (GradientDescent(0.01), l2_regularizer(1e-4)),
        (GradientDescent(0.01), keras.regularizers.L2(5e-5)),
    ],
}


def training_step(widths: tuple[int, ...], optimizer: Any, regularizer: Any) -> Callable[[], Any]:
    kernels = [tf.Variable(tf.random.normal(shape, stddev=0.05)) for shape in itertools.pairwise(widths)]
    biases = [tf.Variable(tf.zeros(width)) for width in widths[1:]]
    variables = kernels + biases

    @numpy_step
    @tf.function(input_signature=[tf.TensorSpec([None, widths[0]])], autograph=False)
    def step(x: Any) -> Any:
        with tf.GradientTape() as tape:
            for kernel, bias in zip(kernels, biases, strict=True):
                x = tf.tanh(x @ kernel + bias)
            loss = tf.reduce_mean((x - 0.3) ** 2) + sum(map(regularizer, kernels) if regularizer else ())
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    batch = np.random.default_rng(0).normal(size=(BATCH, widths[0])).astype(np.float32)
    return lambda: step(batch)


def cpu_seconds(step: Callable[[], Any], count: int) -> float:
    start = time.process_time()
    for _ in range(count):
        step()
    return time.process_time() - start


def main() -> None:
    print("| Stock part |", " | ".join(f"MLP {'-'.join(map(str, w))}" for w in STEPS_BY_WIDTHS), "|")
    for name, make in PARTS.items():
        ratios = []
        for widths, count in STEPS_BY_WIDTHS.items():
            support, stock = (training_step(widths, *parts) for parts in make())
            rounds = [cpu_seconds(stock, count) / cpu_seconds(support, count) for _ in range(ROUNDS + 1)]
            ratios.append(statistics.median(rounds[1:]))  # the first round warms up
        print(f"| {name} |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|", flush=True)


if __name__ == "__main__":
    main()
