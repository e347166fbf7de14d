"""From the pieces that readers yield to a model's inputs: classes, columns, layout and scaling."""
