// Allocates 16 MiB in a method of a generic type, and 8 MiB in a method of a trait, by growing a vector.
mod mesh {
    pub struct Grid<T>(pub Vec<T>);

    impl<T: Clone> Grid<T> {
        #[inline(never)]
        pub fn build(value: T, cells: usize) -> Grid<T> {
            Grid(vec![value; cells])
        }
    }

    pub trait Load {
        fn load(rows: usize) -> Self;
    }

    pub struct Table(pub Vec<usize>);

    impl Load for Table {
        #[inline(never)]
        fn load(rows: usize) -> Table {
            let mut table = Vec::new();
            for row in 0..rows {
                table.push(row);
            }
            Table(table)
        }
    }
}

fn main() {
    use mesh::Load;
    let million = std::env::args().count() << 20;
    let grid = mesh::Grid::build(1.5f64, 2 * million);
    let table = mesh::Table::load(million);
    println!(
        "{} {}",
        grid.0.iter().sum::<f64>(),
        table.0.iter().sum::<usize>()
    );
}
