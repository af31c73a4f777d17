"""`foveate model`: fetch the detectors' models, learn a face's colours, and see which models there are."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from foveate.errors import FoveateError, UsageError
from foveate.tools.options import Json, print_json

app = typer.Typer(
    name="model", help="Fetch the detectors' models, or learn a colour model.", no_args_is_help=True
)


@app.command()
def fetch(
    origin: Annotated[
        str | None,
        typer.Option("--from", metavar="URL_OR_FILE", help="Take either model from a mirror or a file."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download the detectors of faces (YuNet) and of people (YOLOX-nano), 3.9 MB in all.

    They go into the folder FOVEATE_MODELS, or else the user's data folder, if their SHA-256 is right. A good
    copy there is left alone. With sudo, an installed service gets them too.
    """
    from foveate.atomic_write import replace_file
    from foveate.tools.models import download
    from foveate.tools.models.inventory import is_ready
    from foveate.tools.models.service import offer_to_service
    from foveate.vision.detectors.model_files import MODELS

    say = partial(typer.echo, err=as_json)
    if origin:
        given, content = download.read_origin(origin)
        models, failed = [given], []
        needed = [] if is_ready(given) and given.path.read_bytes() == content else models
        if needed:
            replace_file(given.path, content)
            say(f"Installed {given.title} as {given.path}.")
    else:
        models = list(MODELS)
        needed = [model for model in models if not is_ready(model)]
        failed = download.install_each(needed, partial(typer.echo, err=True))
    for model in models:
        if model not in needed:
            say(f"{model.title} is already installed as {model.path}.")
    if service := offer_to_service([model for model in models if model not in failed]):
        say(service)
    if failed:
        raise FoveateError(download.how_to_fix(failed))
    if as_json:
        rows = [{"name": model.name, "path": str(model.path), "fetched": model in needed} for model in models]
        print_json({"path": rows[0]["path"], "fetched": bool(needed), "models": rows})
    elif needed:
        say("A daemon that is running needs `foveate reload`.")


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """Show which detectors and colour models are present, and check their files."""
    from foveate import paths
    from foveate.tools.models.inventory import inventory

    entries = inventory()
    if as_json:
        print_json({"folder": str(paths.models_dir()), "models": entries})
        return
    typer.echo(f"Models folder: {paths.models_dir()}")
    width = max(len(entry.name) for entry in entries)
    for entry in entries:
        typer.echo(f"  {entry.name:{width}}  {entry.kind:8}  {entry.state:8}  {entry.detail}")


@app.command()
def learn(
    samples: Annotated[
        list[Path], typer.Argument(metavar="SAMPLE...", help="Photos, videos, or folders of them.")
    ],
    name: Annotated[
        str, typer.Option("--name", "--out", help="A name in the models folder, or the path of a .json file.")
    ] = "face",
    box: Annotated[
        str | None, typer.Option(metavar="x,y,w,h", help="Where the face is in every picture.")
    ] = None,
    cropped: Annotated[bool, typer.Option("--cropped", help="Each picture is just a face.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a model of the same name.")] = False,
    as_json: Json = False,
) -> None:
    """Learn a face colour model, for the comaniciu-ramesh method and the colour detector.

    The model is the mean histogram of the largest face in each photo, and in two frames a second of each
    video. Use the camera that will do the tracking, in each kind of light that it will meet.
    """
    from foveate.tools.box_option import parse_box
    from foveate.tools.models import learning
    from foveate.vision.trackers.meanshift.model_file import EMBEDDED, model_file, write_model

    if box is not None and cropped:
        raise UsageError("--box and --cropped both say where the face is: give one of them")
    if name == EMBEDDED or not name.strip():
        raise UsageError(f"a model cannot be called {name!r}: choose another --name")
    if model_file(name).exists() and not force:
        raise UsageError(f"{model_file(name)} exists: choose another --name, or replace it with --force")
    if box is not None:
        fixed = parse_box(box)
        model, sources = learning.learn(samples, lambda _: fixed)
    else:
        locate = learning.whole_picture if cropped else learning.largest_face()
        model, sources = learning.learn(samples, locate)
    path = write_model(name, model)

    if as_json:
        print_json({"name": name, "path": str(path), "samples": model.samples, "sources": sources})
        return
    for source in sources:
        left_out = {"without a face": source.without_face, "without colour": source.without_colour}
        if reasons := [f"{count} {why}" for why, count in left_out.items() if count]:
            typer.echo(f"{source.path}: used {source.samples}, left out {' and '.join(reasons)}")
    typer.echo(f"Learnt {path} from {model.samples} sample{'s' * (model.samples > 1)}.")
    typer.echo(
        f"Use it with `foveate track --detector colour --face-model {shlex.quote(name)}`, "
        "or as face_model under [detection]."
    )
