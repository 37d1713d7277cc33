//! Quarter turns and mirror images, of pixels and of nodes alike.

use std::borrow::Cow;

use crate::tree::{Partition, Tree};
use crate::{Picture, Rect};

/// A flip from left to right, or none, and then clockwise quarter turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pose {
    pub mirrored: bool,
    pub turns: u8,
}

impl Pose {
    /// Where `part` of a `width` × `height` picture ends up.
    fn place(self, mut part: Rect, mut width: u32, mut height: u32) -> Rect {
        if self.mirrored {
            part.x = width - part.right();
        }
        for _ in 0..self.turns {
            part = Rect::new(height - part.bottom(), part.x, part.height, part.width);
            (width, height) = (height, width);
        }
        part
    }

    /// The node that shows what `node` showed. A shape tree turns with its shape.
    pub fn node(self, tree: &Tree, node: usize) -> usize {
        if tree.partition() == Partition::Shape {
            return node;
        }
        let square = self.place(tree.nodes()[node].square, tree.units(), tree.units());
        tree.at(square).expect("every partition is symmetric")
    }

    pub fn picture(self, picture: &Picture) -> Cow<'_, Picture> {
        if self == Self::default() {
            return Cow::Borrowed(picture);
        }
        let (width, height, size) = (picture.width(), picture.height(), picture.channels().count());
        let posed = self.place(picture.bounds(), width, height);
        let mut data = vec![0; picture.data().len()];
        for (row, y) in picture.data().chunks(width as usize * size).zip(0..) {
            for (pixel, x) in row.chunks(size).zip(0..) {
                let to = self.place(Rect::new(x, y, 1, 1), width, height);
                let start = (to.y as usize * posed.width as usize + to.x as usize) * size;
                data[start..].iter_mut().zip(pixel).for_each(|(to, &from)| *to = from);
            }
        }
        Cow::Owned(
            Picture::new(posed.width, posed.height, picture.channels(), data)
                .expect("no pixel is lost"),
        )
    }
}
