"""A report as one HTML page that needs nothing else."""

import base64

import jinja2

from vcebench.reporting.document import Document, Picture


def as_page(document: Document) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("vcebench.reporting.formats"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["embedded"] = _embedded
    templates.tests["picture"] = lambda block: isinstance(block, Picture)
    return templates.get_template("page.html").render(document=document)


def _embedded(picture: Picture) -> str:
    kind = "svg+xml" if picture.web_format == "svg" else picture.web_format
    return (
        f"data:image/{kind};base64,{base64.b64encode(picture.render(picture.web_format)).decode()}"
    )
