//! phishd among its neighbours, with the files in `deploy/`.

mod fuzz;
