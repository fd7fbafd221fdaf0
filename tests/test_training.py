"""Whole training runs: killed, resumed, diverging, and in two processes."""

import errno
import importlib.metadata
import json
import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from fastai.callback.core import Callback
from fastai.callback.fp16 import MixedPrecision
from torch.utils._python_dispatch import TorchDispatchMode

import reflectfast as rf
from reflectfast.training.learner import build_learner
from reflectfast.training.recipes import load_recipe
from reflectfast.training.recipes.objects import load_generator

# Everything that has state: critics, a frozen start, the weight average and both optimisers.
GAN = {
    "loss": "rmse:1 adversarial:0.1",
    "critic_width": 4,
    "frozen_images": 8,
    "size": 32,
    "batch_size": 2,
    "images": 24,
    "epoch_images": 12,
    "checkpoint_seconds": 0,
    "validation": "",
}


def script(tmp_path, photos, body):
    "A program that builds the learner for `GAN` in tmp_path/run, and then runs `body`."
    start = f"""
        import os, signal, torch
        from fastai.callback.core import Callback
        from reflectfast.training.learner import build_learner
        from reflectfast.training.recipes import load_recipe
        learn = build_learner(load_recipe("tiny", **{GAN!r}), {str(photos)!r}, folder={str(tmp_path / "run")!r})
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(start) + textwrap.dedent(body))
    return tmp_path / "script.py"


def weights(learn):
    return [*learn.model.parameters(), *learn.average.averaged.parameters(), *learn.adversarial.critics.parameters()]


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, photos):
    body = """
        class Kill(Callback):
            def after_backward(self):
                if self.learn.budget.images > 17:
                    os.kill(os.getpid(), signal.SIGKILL)
        learn.fit(9, cbs=Kill())
    """
    assert subprocess.run([sys.executable, script(tmp_path, photos, body)]).returncode == -9
    resumed = build_learner(load_recipe("tiny", **GAN), photos, folder=tmp_path / "run")
    assert resumed.budget.images == 16
    resumed.fit(9)
    random_state = torch.get_rng_state()
    unbroken = build_learner(load_recipe("tiny", **GAN), photos)
    unbroken.fit(9)
    assert all(map(torch.equal, weights(resumed), weights(unbroken))) and torch.equal(
        random_state, torch.get_rng_state()
    )
    log = pd.read_csv(tmp_path / "run/log.csv")
    for term in ("loss", "rmse", "adversarial", "critic"):
        assert np.allclose(log[term], [row[term] for row in unbroken.log.rows], rtol=1e-4)


def test_two_processes_see_different_batches_and_keep_equal_weights(tmp_path, photos):
    body = f"""
        seen = []
        class Watch(Callback):
            run_valid = False
            def after_pred(self):
                seen.extend(self.learn.xb[0].sum((1, 2, 3)).tolist())
        learn.fit(9, cbs=Watch())
        weights = [*learn.model.parameters(), *learn.adversarial.critics.parameters()]
        torch.save([seen, weights], f"{tmp_path}/{{torch.distributed.get_rank()}}.pt")
    """
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # `--multi_gpu` is accelerate's way to start several processes; without a GPU they train on the CPU.
    options = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    command = [sys.executable, "-m", "accelerate.commands.launch", *options.split(), script(tmp_path, photos, body)]
    subprocess.run(command, check=True, timeout=300, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    (first, first_weights), (second, second_weights) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert len(first) == len(second) == 12 and len({*first, *second}) == 24
    assert all(map(torch.equal, first_weights, second_weights))


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(tmp_path, photos):
    class Poison(Callback):
        def after_pred(self):
            if self.learn.budget.images == 6:
                self.learn.pred = self.learn.pred * torch.nan

    with pytest.raises(FloatingPointError, match="not finite"):
        build_learner(load_recipe("tiny", **GAN), photos, folder=tmp_path).fit(9, cbs=Poison())
    assert not torch.is_autocast_enabled("cpu")
    resumed = build_learner(load_recipe("tiny", **GAN), photos, folder=tmp_path)
    assert resumed.budget.images == 6 and all(weight.isfinite().all() for weight in weights(resumed))


def test_a_checkpoint_cannot_run_code(tmp_path, photos):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    build_learner(load_recipe("tiny"), photos, folder=tmp_path)
    torch.save({"format": 1, "model": Touch()}, tmp_path / "checkpoint.pt")
    with pytest.raises(ValueError, match="more than plain data"):
        build_learner(load_recipe("tiny"), photos, folder=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_run_by_the_clock_becomes_a_method(cli, photos, picture):
    cli("synthesize", photos, "-o", "pairs", "--count", 4, "--size", 64)
    command = ["train", "tiny", "--photos", photos, "--pairs", "pairs", "--minutes", 0.02]
    status, output, _ = cli(*command, "--set", "seed=3")
    assert status == 0 and "real_psnr_gain" in output
    record = json.loads(Path("runs/tiny/run.json").read_text())
    assert record["recipe"]["seed"] == 3 and record["versions"]["torch"] == torch.__version__
    assert not np.array_equal(rf.remove(picture, method="runs/tiny").background, picture)
    assert "holds a run with seed = 3" in cli(*command)[2]


def test_fine_tuning_starts_from_the_shipped_model(photos, picture):
    recipe, photo = load_recipe("fine-tune", validation=""), picture / np.float32(255)
    for generator in (build_learner(recipe, photos).model, load_generator("fast")):
        method = generator.as_method(recipe.working_size, recipe.second_view)
        assert np.abs(method(photo) - rf.remove(photo, method="fast").background).max() < 1e-3


def test_workers_make_the_same_examples(photos):
    alone, helped = (build_learner(load_recipe("tiny", epoch_images=40, workers=workers), photos) for workers in (0, 2))
    for (ours, our_targets), (theirs, their_targets) in zip(alone.dls.train, helped.dls.train, strict=True):
        assert torch.equal(ours, theirs) and torch.equal(our_targets["background"], their_targets["background"])


@pytest.mark.parametrize("name", ["thesis", "thesis-small-zhang", "hypercolumn-small"])
def test_the_thesis_recipes_train_and_log_every_term(photos, name):
    offline = {"pretrained": False, "vgg": "vgg16", "vgg_pretrained": False}
    brief = {"size": 32, "working_size": 32, "batch_size": 1, "images": 3, "frozen_images": 1, "critic_width": 4}
    recipe = load_recipe(name, **offline, **brief)
    learn = build_learner(recipe, photos)
    before = learn.model.head.weight.clone()
    learn.fit(1)
    (row,) = learn.log.rows
    assert row["loss"] == pytest.approx(sum(weight * row[term] for term, weight in recipe.loss.items()), rel=0.01)
    assert row["critic"] > 0 and not torch.equal(learn.model.head.weight, before)


def test_a_run_resumes_by_its_folder_whatever_became_of_its_recipe(cli, photos):
    recipe = load_recipe("tiny", images=8, size=32, seed=5)
    build_learner(recipe, photos, folder="old").fit(1)
    record = json.loads(Path("old/run.json").read_text())
    for later in ("shallow", "layers", "hard_share", "mask_share", "darkening", "patched"):  # not in release 0.1.0
        del record["recipe"][later]
    Path("old/run.json").write_text(json.dumps(record))
    status, _, message = cli("train", "tiny", "--photos", photos, "-o", "old")
    assert status == 1 and "name this one as the recipe" in message
    status, output, _ = cli("train", "old", "--photos", photos, "--set", "images=16")
    assert status == 0 and "resuming after 8 images" in output and pd.read_csv("old/log.csv").images.tolist() == [8, 16]


def test_the_precision_callback_for_cuda_sees_each_steps_weights(photos, monkeypatch):
    changes = []

    class OnTheCpu(MixedPrecision):
        def before_fit(self):
            super().before_fit()
            self.autocast = torch.autocast("cpu", torch.bfloat16)

        def after_loss(self):
            super().after_loss()
            changes.append((self.learn.pred - self.learn.xb[0]).abs().max().item())

    monkeypatch.setattr("reflectfast.training.recipes.objects.mixed_precision", lambda device: [OnTheCpu("bf16")])
    build_learner(load_recipe("tiny", images=6, batch_size=2, size=32, validation=""), photos).fit(1)
    assert changes[0] == 0 < changes[2]  # the last layer starts at zero, and a stale copy of it would stay there


def test_a_full_disk_gets_one_line_and_keeps_the_checkpoint(cli, photos, monkeypatch):
    build_learner(load_recipe("tiny", images=8, size=32, validation=""), photos, folder="run").fit(1)
    before, write = Path("run/checkpoint.pt").read_bytes(), Path.write_bytes

    def fill(path, contents):
        write(path, contents[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill)
    status, _, message = cli("train", "run", "--photos", photos, "--set", "images=16")
    assert (status, message) == (1, f"reflectfast: {Path('run/checkpoint.pt')}: No space left on device\n")
    assert Path("run/checkpoint.pt").read_bytes() == before and not list(Path("run").glob(".*"))


def test_a_run_needs_no_package_metadata(photos, tmp_path, monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata.Distribution, "from_name", absent)
    build_learner(load_recipe("tiny"), photos, folder=tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["versions"]["reflectfast"] == rf.__version__


def test_the_critics_learn_at_the_heads_rate_and_survive_lr_find(photos, tmp_path):
    learn = build_learner(load_recipe("tiny", **GAN, early_layer_rate=0.01), photos, folder=tmp_path)
    before = [weight.clone() for weight in weights(learn)]
    learn.lr_find(num_it=8, suggest_funcs=None, show_plot=False)
    assert all(map(torch.equal, before, weights(learn)))
    learn.fit(1)
    assert learn.adversarial.critic_optimizer.param_groups[0]["lr"] == max(group["lr"] for group in learn.opt.hypers)


def test_a_step_never_waits_for_the_device(photos):
    """Reading a tensor's value is what makes a program wait for a GPU."""
    reads = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            if function in (torch.ops.aten._local_scalar_dense.default, torch.ops.aten.nonzero.default):
                reads.append(function)
            return function(*arguments, **options or {})

    class Spy(Callback):
        order = 100

        def after_batch(self):
            if self.training and self.iter == 1:
                watch.__enter__()
                torch.ones(1).item()  # to show that it sees one
            if self.training and self.iter == 4:
                watch.__exit__(None, None, None)

    watch, settings = Watch(), GAN | {"checkpoint_seconds": 999, "hint_share": 0.5, "frozen_images": 0}
    build_learner(load_recipe("tiny", **settings), photos).fit(1, cbs=Spy())
    assert len(reads) == 1
