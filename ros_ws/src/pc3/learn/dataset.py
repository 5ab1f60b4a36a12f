"""The clips as training reads them: foreground pixels, actions, and a held-out tenth."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pc3.learn.clips import read_shards, shard_paths, windows
from pc3.learn.encoder import Encoder, Foreground, Parts, Pixels
from pc3.learn.tracker import Tracker

BACKGROUND_FRAMES = 500
MAX_PIXELS = 512


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        sample = self.sample(BACKGROUND_FRAMES)
        self.foreground = Foreground(sample)
        count = min(int(self.foreground(sample).strength.count_nonzero(-1).max()), MAX_PIXELS)
        pixels, actions, lengths = [], [], []
        for shard in read_shards(folder):
            for frames in torch.from_numpy(shard.frames).split(50):
                pixels.append(self.foreground.strongest(frames, count))
            actions.append(shard.actions)
            lengths.append(shard.lengths)
        self.pixels = Pixels(*map(torch.cat, zip(*pixels, strict=True)))
        self.actions = torch.from_numpy(np.concatenate(actions))
        self.lengths = np.concatenate(lengths)

    def sample(self, count: int) -> Tensor:
        """About `count` uint8 frames (n, h, w, 3), evenly spread."""
        shards = len(shard_paths(self.folder))
        return torch.cat([
            torch.tensor(shard.frames[:: max(1, len(shard.frames) * shards // count) | 1])
            for shard in read_shards(self.folder)
        ])  # fmt: skip

    def windows(self, size: int, held_out: bool = False) -> Tensor:
        """Frame indices (windows, size). Whole clips are held out, so none leaks."""
        chosen = (np.arange(len(self.lengths)) % 10 == 0) == held_out
        return torch.from_numpy(windows(self.lengths, size, chosen))

    def select(self, index: Tensor) -> Pixels:
        return Pixels(*(field[index] for field in self.pixels))

    @torch.no_grad()
    def encode(self, encoder: Encoder) -> Parts:
        chunks = torch.arange(len(self.actions)).split(500)
        parts = [encoder.locate(self.select(index)) for index in chunks]
        return Parts(*map(torch.cat, zip(*parts, strict=True)))

    @torch.no_grad()
    def track(self, tracker: Tracker) -> Parts:
        parts = [
            tracker.locate(tracker.scores(frames.permute(0, 3, 1, 2).float()))
            for shard in read_shards(self.folder)
            for frames in torch.from_numpy(shard.frames).split(20)
        ]
        return Parts(*map(torch.cat, zip(*parts, strict=True)))
