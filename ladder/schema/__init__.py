"""Every guess about a table's columns and its task, as a list of small rules."""

from ladder.schema._groups import group_numbers
from ladder.schema._inference import infer_schema, infer_task
from ladder.schema._schema import Field, Role, Schema
from ladder.schema._wording import describe_schema, schema_summary
