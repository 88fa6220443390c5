"""The peer: what a team would build in an afternoon from FastAPI, transformers and FAISS.

It crops to the lesion, which makes it more accurate than the usual whole-image version. It keeps
nothing on disk and checks no key, which makes it faster.
"""

import csv
import io
import zipfile
from typing import Annotated

import faiss
import numpy as np
import torch
from fastapi import FastAPI, Form, UploadFile
from PIL import Image
from transformers import AutoModel

SIDE = 224
BATCH = 16
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)

app = FastAPI()
model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
index = faiss.IndexFlatIP(model.config.hidden_size)
cases: list[dict[str, str]] = []


def prepare(image: bytes, mask: bytes) -> np.ndarray:
    left, top, right, bottom = Image.open(io.BytesIO(mask)).convert("L").getbbox()
    x, y, reach = (
        (left + right) / 2,
        (top + bottom) / 2,
        0.65 * max(right - left, bottom - top) + 40,
    )
    crop = Image.open(io.BytesIO(image)).crop((x - reach, y - reach, x + reach, y + reach))
    pixels = np.asarray(crop.resize((SIDE, SIDE)).convert("RGB"), np.float32)
    return ((pixels / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


@torch.inference_mode()
def embed(images: list[np.ndarray]) -> np.ndarray:
    tokens = model(pixel_values=torch.from_numpy(np.stack(images))).pooler_output
    return torch.nn.functional.normalize(tokens).numpy()


@app.post("/batches")
def add_batch(archive: UploadFile) -> int:
    with zipfile.ZipFile(archive.file) as files:
        rows = list(csv.DictReader(io.StringIO(files.read("manifest.csv").decode())))
        for start in range(0, len(rows), BATCH):
            share = rows[start : start + BATCH]
            index.add(
                embed([prepare(files.read(r["image"]), files.read(r["mask"])) for r in share])
            )
            cases.extend({"id": row["id"], "label": row["label"]} for row in share)
    return len(cases)


@app.post("/search")
def search(image: UploadFile, mask: UploadFile, k: Annotated[int, Form()] = 10) -> dict:
    scores, found = index.search(embed([prepare(image.file.read(), mask.file.read())]), k)
    ranked = zip(scores[0].tolist(), found[0].tolist(), strict=True)
    return {"hits": [cases[place] | {"score": score} for score, place in ranked if place >= 0]}
