"""Prints what Hugging Face's implementation makes of some texts: each first token's final state.

Usage: reference.py FOLDER MAX_TOKENS TEXT...
"""

import json
import sys

import torch
from transformers import AutoModel, AutoTokenizer

folder, limit, *texts = sys.argv[1:]
tokens = AutoTokenizer.from_pretrained(folder)(
    texts, padding=True, truncation=True, max_length=int(limit), return_tensors="pt"
)
with torch.no_grad():
    states = AutoModel.from_pretrained(folder).eval()(tokens["input_ids"], tokens["attention_mask"])
json.dump(states.last_hidden_state[:, 0].tolist(), sys.stdout)
