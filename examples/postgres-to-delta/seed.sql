-- Plays the ERP system. It touches only the schema tieout_example, which it makes afresh.
drop schema if exists tieout_example cascade;
create schema tieout_example;

create table tieout_example.orders (
    id bigint primary key,
    customer text not null,
    total numeric(12, 2) not null,
    placed_at timestamptz not null,
    status text not null
);
insert into tieout_example.orders values
    (1, 'Ada',    19.99, '2026-03-01 09:12:00+00', 'shipped'),
    (2, 'Bjørn', 250.00, '2026-03-01 10:47:30+01', 'shipped'),
    (3, 'Chen',    7.50, '2026-03-01 21:05:00+08', 'returned'),
    (5, 'Efua',  103.20, '2026-03-01 16:30:00+00', 'open'),
    (6, 'Farid',  64.05, '2026-03-01 18:02:11-05', 'open');

-- The job that copies orders to the lake adds a row here when it has finished.
create table tieout_example.loads (day date primary key);
insert into tieout_example.loads values ('2026-03-02');
