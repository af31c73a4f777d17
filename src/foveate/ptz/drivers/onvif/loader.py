"""Loads the ONVIF libraries, which only a process that calls a camera should pay for."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foveate.ptz.drivers.onvif.soap import SoapClient


def load_client() -> type["SoapClient"]:
    """It takes a second the first time."""
    # On import the library sets up logging for the whole process, unless there is a handler already.
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        from foveate.ptz.drivers.onvif import soap
    finally:
        logging.root.removeHandler(placeholder)

    soap.load_schemas()
    return soap.SoapClient
