"""`ess simulate`: a cohort of simulated tissue."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

MOST_PATIENTS = 20_000
MOST_LOOKS = 10


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="TABLE", help="The CSV file to write.")],
    patients: Annotated[int, typer.Option(min=1, max=MOST_PATIENTS)] = 134,
    seed: Annotated[int, typer.Option(min=0, help="Other seeds give other patients.")] = 0,
    looks: Annotated[int, typer.Option(min=1, max=MOST_LOOKS, help="At each lesion.")] = 3,
) -> None:
    """Write a simulated cohort, to try training and evaluation on."""
    import pandas as pd

    from ess_drivers.sim.cohort import simulate_cohort
    from ess_models.cohort import write_cohort

    cohort = simulate_cohort(patients, seed, looks)
    rows = pd.DataFrame(cohort.columns)
    write_cohort(out, rows, cohort.spectra, cohort.wavelength_nm)
    adenomas = (rows["label"] == "adenoma").sum() // looks
    typer.echo(
        f"Wrote {out}: {patients} simulated patients, {len(rows) // looks} lesions "
        f"({adenomas} neoplastic), {len(rows)} looks."
    )
