import datetime
import json
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from protoseq.estimator.codec import decode, encode

OSLO = ZoneInfo("Europe/Oslo")


@pytest.mark.parametrize(
    "moment",
    [
        pd.Timestamp("2024-03-30 12:00", tz=OSLO),
        datetime.datetime(2024, 10, 27, 2, 30, tzinfo=OSLO, fold=1),
        datetime.datetime(2024, 3, 30, tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
        datetime.datetime(2024, 3, 30),
    ],
)
def test_a_stored_time_keeps_its_zone(moment):
    stored = decode(json.loads(json.dumps(encode(moment, bytearray()))), b"")
    # By name, because pandas 2 takes its zones from pytz.
    assert (stored.isoformat(), str(stored.tzinfo)) == (moment.isoformat(), str(moment.tzinfo))
