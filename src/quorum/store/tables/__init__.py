"""The tables as they are today. A change here needs a migration."""

from sqlalchemy import MetaData

metadata = MetaData()
