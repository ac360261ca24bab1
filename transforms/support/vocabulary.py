"""Turning documents into rows of word ids."""

from __future__ import annotations

import collections
import pickle
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf


def split_words(iterator: Iterable[str]) -> Iterator[list[str]]:
    """The words of each document. Acronyms and the first parts of CamelCase count as words."""
    return (re.findall(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+", text) for text in iterator)


class CategoricalVocabulary:
    """Numbers words from 1 in the order met. Once it is frozen, new words are 0."""

    def __init__(self, unknown_token: Any = "<UNK>", support_reverse: bool = True) -> None:
        # Programs read these by TF1's private names, to line up pretrained embeddings.
        self._reverse_mapping = [unknown_token]
        self._mapping = {unknown_token: 0}
        self._freq: dict[Any, int] = collections.Counter()
        self._freeze = False

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Any) -> int:
        if not self._freeze and category not in self._mapping:
            self._mapping[category] = len(self)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps the words whose counts lie strictly between the limits, renumbered by falling count."""
        counts = self._freq
        kept = [w for w, n in counts.items() if n > min_frequency and not 0 < max_frequency <= n]
        kept.sort(key=lambda word: (-counts[word], isinstance(word, str), word))
        self._reverse_mapping[1:] = kept
        self._mapping = {word: index for index, word in enumerate(self._reverse_mapping)}
        self._freq = collections.Counter({word: counts[word] for word in kept})

    def reverse(self, class_id: int) -> Any:
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    """Unlike keras.layers.TextVectorization, keeps case, and uses 0 for both padding and unknown words."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: Any = None,
        tokenizer_fn: Any = None,
    ) -> None:
        self.max_document_length = max_document_length
        self.min_frequency = min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or split_words

    def fit(self, raw_documents: Iterable[str], unused_y: Any = None) -> VocabularyProcessor:
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def fit_transform(self, raw_documents: Iterable[str], unused_y: Any = None) -> Iterator[Any]:
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents: Iterable[str]) -> Iterator[Any]:
        for words in self._tokenizer(raw_documents):
            ids = [self.vocabulary_.get(word) for word in list(words)[: self.max_document_length]]
            yield np.array(ids + [0] * (self.max_document_length - len(ids)), np.int64)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: str) -> None:
        with tf.io.gfile.GFile(filename, "wb") as file:
            file.write(pickle.dumps(self))

    @classmethod
    def restore(cls, filename: str) -> VocabularyProcessor:
        """Also reads a file that TF1 saved. It is a pickle, so it must come from someone you trust."""
        with tf.io.gfile.GFile(filename, "rb") as file:
            restored: VocabularyProcessor = _VocabularyUnpickler(file).load()
        return restored


class _VocabularyUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if ".learn.preprocessing." not in module:
            return super().find_class(module, name)
        return {
            "CategoricalVocabulary": CategoricalVocabulary,
            "VocabularyProcessor": VocabularyProcessor,
            "tokenizer": split_words,
        }[name]
