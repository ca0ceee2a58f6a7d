import os

import doubling
from celery import Celery

app = Celery(broker=os.environ["BENCH_REDIS"], backend=os.environ["BENCH_REDIS"])
double = app.task(doubling.double)
