"""Names for the values whose form a type checker cannot follow. They say what is meant."""

from collections.abc import Mapping
from typing import Any, TypeAlias

#: Arrays in any nesting of dicts, lists, tuples and classes that JAX knows.
PyTree: TypeAlias = Any
#: A pytree of floating-point arrays that training changes by their gradient.
Params: TypeAlias = PyTree
#: A pytree that a loss updates itself, such as running statistics.
ModelState: TypeAlias = PyTree
OptimizerState: TypeAlias = PyTree
#: A pytree of arrays whose first axis is the row; usually a dict by source.
BatchTree: TypeAlias = PyTree
#: One array of a pytree: NumPy's, JAX's, a tracer, or only a shape and a type.
Leaf: TypeAlias = Any
#: The place of a leaf in a pytree.
KeyPath: TypeAlias = tuple[Any, ...]
#: A pytree's arrays by their paths, such as `layer/weight`.
NamedArrays: TypeAlias = Mapping[str, Leaf]

#: Numbers, strings and arrays, in dicts, lists and tuples: what a stored file can hold.
Storable: TypeAlias = Any
StateDict: TypeAlias = dict[str, Storable]
SavedState: TypeAlias = Mapping[str, Storable]

#: Of the type that the setting's parser gives.
SettingValue: TypeAlias = Any
#: Values by the name of the setting.
Settings: TypeAlias = Mapping[str, SettingValue]

#: An array, nested lists, a SciPy sparse matrix or a data frame, with an example in each row.
UserRows: TypeAlias = Any
#: A label for each row, in an array, a list or a series.
UserLabels: TypeAlias = Any
#: A SciPy matrix or array in CSR form.
SparseMatrix: TypeAlias = Any
#: A table's cell as its format holds it: text, a number, a date or None.
Cell: TypeAlias = Any
