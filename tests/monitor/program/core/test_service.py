from sqlalchemy import func, select


def test_a_snapshot_whose_connection_died_closes_quietly(postgres, postgres_service):
    """A request's snapshot closes last, when its submission may be stored and its answer made."""
    with postgres_service.read() as session:
        postgres.execute(
            f"SELECT pg_terminate_backend({session.scalar(select(func.pg_backend_pid()))}, 5000)"
        )
    with postgres_service.read() as session:
        assert session.scalar(select(1)) == 1


def test_postgresql_is_told_to_give_up_on_a_vanished_machine(postgres_service):
    for _ in range(2):  # the setting outlasts a transaction
        with postgres_service.read() as session:
            assert session.scalar(select(func.current_setting("tcp_keepalives_idle"))) == "30"
