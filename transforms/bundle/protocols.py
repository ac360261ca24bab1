"""What the bundler cannot see in the text of the parts, and is told."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Methods and properties that Python, TensorFlow or Keras look for on any object.
ASKED_OF_ANY_OBJECT = _words(
    "keys numpy name shape dtype element_spec get_config from_config state_size output_size"
)

# Methods of a plain class that hide those of a Keras class, in a class that derives from both.
HIDING_KERAS_METHODS = {"Optimizer": ("apply_gradients", "variables")}

# Attributes that the parts put on objects of other libraries, and that no library has itself.
OWN_MARKS = frozenset({"metric_update", "was_resource", "keeps_eager_seed"})

# Public methods of a class with a library's base that the library knows nothing of.
OWN_METHODS = {"NamedModel": ("variable_scope", "name_scope")}

# Functions that reach attributes by computed names, only to copy them in one class or keep their own.
HARMLESS_REFLECTION = frozenset({"__deepcopy__", "add_arg_scope", "adopt_changes", "per_run"})

# Does for a constructor what `add_arg_scope` does for a function.
CLASS_DECORATOR = "_takes_arg_scope"

# Says whether any of the names that it is given is reached. Code that it guards may go if none is.
SWITCH = "_in_use"

# Dicts that only index what is held elsewhere. Nothing need be put in one that is never read.
INDEXES = frozenset({"last_opened", "shareable"})

# Gives a dict with string keys. A key that no reachable code spells out is never in it.
NOTES = "_trace_notes"

# Raises for each keyword that is neither None nor a sentinel.
REFUSER = "_refuse_arguments"

# Decorators that pass on the arguments of a call, and add none but those given to `arg_scope`.
PLAIN_DECORATORS = _words(
    "abstractmethod add_arg_scope classmethod staticmethod contextlib.contextmanager functools.cache"
)

# Calls that can go if their result is not used.
WITHOUT_EFFECT = _words(
    """
    all any bool callable dict enumerate float getattr hasattr id int isinstance len list max min object range
    repr set str super tuple type zip contextlib.nullcontext copy.copy dataclasses.replace functools.partial
    time.monotonic time.time tf.executing_eagerly tf.is_symbolic_tensor tf.is_tensor _open_traces _trace_notes
    """
)

# Calls that give an object of the same class as their first argument.
COPYING_CALLS = frozenset({"copy.copy", "dataclasses.replace", "type"})

# Enums whose members all differ.
ENUMS = frozenset({"tf.VariableAggregation", "tf.VariableSynchronization"})
