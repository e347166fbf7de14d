"""An ONNX graph that is written as arithmetic, for the columns and tasks that export themselves."""

from ladder.graph._graph import Graph, Value
