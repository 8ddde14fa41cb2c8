"""R's answers on generated data, as `make_answers.R` wrote them. Indices and labels count from 0."""

import json
from pathlib import Path

ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text("utf-8"))
