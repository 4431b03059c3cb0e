"""From stored replies, references and grades to scores. It knows nothing of how they are shown."""
