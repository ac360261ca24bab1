"""TensorBoard's embedding projector."""

from __future__ import annotations

import copy
from typing import Any

from tensorboard.plugins import projector as tensorboard_projector

ProjectorConfig = tensorboard_projector.ProjectorConfig
EmbeddingInfo = tensorboard_projector.EmbeddingInfo
SpriteMetadata = tensorboard_projector.SpriteMetadata


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Unlike TensorBoard's own, takes the names of variables, and writes their keys in the checkpoint."""
    config = copy.deepcopy(config)
    for embedding in config.embeddings:
        name = embedding.tensor_name.removesuffix(":0")
        if not embedding.tensor_path and not name.endswith("/VARIABLE_VALUE"):
            escaped = name.replace(".", "..").replace("/", ".S")
            embedding.tensor_name = f"variables/{escaped}/.ATTRIBUTES/VARIABLE_VALUE"
    logdir = summary_writer.get_logdir() if hasattr(summary_writer, "get_logdir") else summary_writer
    tensorboard_projector.visualize_embeddings(logdir, config)
